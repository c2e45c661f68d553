// Package keypath names the leaves of Helm's values maps by path, in the syntax
// of --set: db.users[0].password.
//
// It may import nothing of ours.
package keypath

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

// Lineage returns the paths of the maps and lists that lead to path, and path itself.
func Lineage(path string) []string {
	var paths []string
	for at := 0; at < len(path); at++ {
		switch path[at] {
		case '\\':
			at++
		case '.', '[':
			paths = append(paths, path[:at])
		}
	}
	return append(paths, path)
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

// Pick returns the part of values that has the wanted leaves. A list with one of
// them stays whole, since Helm replaces lists whole.
func Pick(values map[string]any, wanted func(path string) bool) map[string]any {
	var pick func(parent string, values map[string]any) map[string]any
	pick = func(parent string, values map[string]any) map[string]any {
		picked := map[string]any{}
		for key, value := range values {
			if table, isTable := value.(map[string]any); isTable {
				if below := pick(Key(parent, key), table); len(below) > 0 {
					picked[key] = below
				}
				continue
			}
			for path := range Leaves(map[string]any{key: value}) {
				if wanted(strings.TrimPrefix(parent+"."+path, ".")) {
					picked[key] = value
				}
			}
		}
		return picked
	}
	return pick("", values)
}

// Glob compiles a pattern in which * stands for any text, as a regular
// expression without anchors.
func Glob(pattern string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`)
}
