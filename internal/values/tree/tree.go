// Package tree copies, merges and measures Helm's values maps.
//
// It may import nothing of ours.
package tree

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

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

// MapText returns a deep copy of values, with change applied to every key and
// string. Keys that become equal are numbered.
func MapText(values map[string]any, change func(string) string) map[string]any {
	var walk func(node any) any
	walk = func(node any) any {
		switch node := node.(type) {
		case map[string]any:
			return MapText(node, change)
		case []any:
			out := make([]any, len(node))
			for i, child := range node {
				out[i] = walk(child)
			}
			return out
		case string:
			return change(node)
		default:
			return node
		}
	}
	out := make(map[string]any, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		changed := change(key)
		for n := 2; out[changed] != nil; n++ {
			changed = fmt.Sprint(change(key), " ", n)
		}
		out[changed] = walk(values[key])
	}
	return out
}
