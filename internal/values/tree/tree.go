// Package tree walks Helm's values maps and names their leaves by path, in
// the syntax of --set: db.users[0].password.
package tree

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	keyEscaper = strings.NewReplacer(`\`, `\\`, ".", `\.`, "[", `\[`)
	index      = regexp.MustCompile(`\[\d+\]`)
)

// Key returns the path of a map's entry.
func Key(parent, key string) string {
	if parent == "" {
		return keyEscaper.Replace(key)
	}
	return parent + "." + keyEscaper.Replace(key)
}

// Index returns the path of a list's item.
func Index(parent string, i int) string { return parent + "[" + strconv.Itoa(i) + "]" }

// Shape returns path without its list positions, so that it still matches
// after a list is reordered.
func Shape(path string) string {
	if !strings.Contains(path, "[") {
		return path
	}
	return index.ReplaceAllString(path, "[]")
}

// LastKey returns the key that holds the leaf, or the leaf's list.
func LastKey(path string) string {
	path = strings.TrimRight(Shape(path), "[]")
	return path[strings.LastIndexByte(path, '.')+1:]
}

// Leaves returns every scalar in values by its path.
func Leaves(values map[string]any) map[string]any {
	leaves := map[string]any{}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for key, child := range node {
				walk(Key(path, key), child)
			}
		case []any:
			for i, child := range node {
				walk(Index(path, i), child)
			}
		default:
			leaves[path] = node
		}
	}
	walk("", values)
	return leaves
}

// Replace returns a deep copy of values in which each scalar is what change
// returns for it. A scalar is left out when change returns false.
func Replace(values map[string]any, change func(path string, leaf any) (any, bool)) map[string]any {
	var walk func(path string, node any) (any, bool)
	walk = func(path string, node any) (any, bool) {
		switch node := node.(type) {
		case map[string]any:
			out := make(map[string]any, len(node))
			for key, child := range node {
				if child, keep := walk(Key(path, key), child); keep {
					out[key] = child
				}
			}
			return out, true
		case []any:
			out := make([]any, 0, len(node))
			for i, child := range node {
				if child, keep := walk(Index(path, i), child); keep {
					out = append(out, child)
				}
			}
			return out, true
		default:
			return change(path, node)
		}
	}
	out, _ := walk("", values)
	return out.(map[string]any)
}

// Copy returns a deep copy of values. Nil stays nil, as Helm tells it from empty.
func Copy(values map[string]any) map[string]any {
	if values == nil {
		return nil
	}
	out := make(map[string]any, len(values))
	for key, child := range values {
		out[key] = copyNode(child)
	}
	return out
}

func copyNode(node any) any {
	switch node := node.(type) {
	case map[string]any:
		return Copy(node)
	case []any:
		if node == nil {
			return node
		}
		out := make([]any, len(node))
		for i, child := range node {
			out[i] = copyNode(child)
		}
		return out
	default:
		return node
	}
}

// Merge returns base overlaid with top as Helm merges values files: maps
// entry by entry, anything else as a whole.
func Merge(base, top map[string]any) map[string]any {
	out := make(map[string]any, len(base)+len(top))
	for key, value := range base {
		out[key] = value
	}
	for key, value := range top {
		below, isMap := out[key].(map[string]any)
		if above, ok := value.(map[string]any); ok && isMap {
			value = Merge(below, above)
		}
		out[key] = value
	}
	return out
}

// Depth returns how deeply maps and lists nest in node.
func Depth(node any) int {
	deepest := 0
	switch node := node.(type) {
	case map[string]any:
		for _, child := range node {
			deepest = max(deepest, Depth(child))
		}
	case []any:
		for _, child := range node {
			deepest = max(deepest, Depth(child))
		}
	default:
		return 0
	}
	return deepest + 1
}

// Text returns a string or a number as text. It is empty for other leaves.
func Text(leaf any) string {
	switch leaf := leaf.(type) {
	case string:
		return leaf
	case float64:
		return strconv.FormatFloat(leaf, 'f', -1, 64)
	case int64:
		return strconv.FormatInt(leaf, 10)
	case int:
		return strconv.Itoa(leaf)
	default:
		return ""
	}
}
