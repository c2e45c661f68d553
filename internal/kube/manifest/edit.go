package manifest

import (
	"slices"
	"strconv"
)

// Set writes value at path, making maps on the way as needed.
func Set(object map[string]any, path Pointer, value any) {
	rewrite(object, path, value, false)
}

// Unset removes the field or list item at path.
func Unset(object map[string]any, path Pointer) {
	rewrite(object, path, nil, true)
}

// Insert puts a new item into a list, at the position that path ends in.
func Insert(object map[string]any, path Pointer, item any) {
	last := len(path) - 1
	list, _ := path[:last].Get(object).([]any)
	position, _ := strconv.Atoi(path[last])
	Set(object, path[:last], slices.Insert(list, min(position, len(list)), item))
}

func rewrite(node any, path Pointer, value any, remove bool) any {
	if len(path) == 0 {
		return value
	}
	last := len(path) == 1
	if list, ok := node.([]any); ok {
		i, err := strconv.Atoi(path[0])
		switch {
		case err != nil || i >= len(list):
			return list
		case last && remove:
			return slices.Delete(list, i, i+1)
		}
		list[i] = rewrite(list[i], path[1:], value, remove)
		return list
	}
	entries, _ := node.(map[string]any)
	if entries == nil {
		entries = map[string]any{}
	}
	if last && remove {
		delete(entries, path[0])
	} else {
		entries[path[0]] = rewrite(entries[path[0]], path[1:], value, remove)
	}
	return entries
}
