package sops

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	"go.yaml.in/yaml/v3"

	"helm-secrets-diff/internal/secrets"
	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// encryptedLeaves walks a tree beside its decrypted twin.
func encryptedLeaves(sealed, opened sops.TreeBranches) []secrets.Leaf {
	var leaves []secrets.Leaf
	var walk func(path string, sealed, opened any, merging bool)
	walk = func(path string, sealed, opened any, merging bool) {
		switch sealed := sealed.(type) {
		case sops.TreeBranch:
			for i, item := range sealed {
				twin := opened.(sops.TreeBranch)[i].Value
				if key, ok := item.Key.(string); key == "<<" {
					// Helm's parser merges these entries into the map itself.
					walk(path, item.Value, twin, true)
				} else if ok {
					walk(keypath.Key(path, key), item.Value, twin, false)
				}
			}
		case []any:
			position := 0
			for i, item := range sealed {
				if isComment(item) {
					continue
				}
				child := keypath.Index(path, position)
				if merging {
					child = path
				}
				walk(child, item, opened.([]any)[i], false)
				position++
			}
		case string:
			if strings.HasPrefix(sealed, cipherPrefix) {
				leaves = append(leaves, secrets.Leaf{Path: path, Text: leafText(opened)})
			}
		}
	}
	for i := range sealed {
		walk("", sealed[i], opened[i], false)
	}
	return leaves
}

func isComment(item any) bool {
	if s, ok := item.(string); ok {
		return strings.HasPrefix(s, cipherPrefix) && strings.HasSuffix(s, ",type:comment]")
	}
	_, ok := item.(sops.Comment)
	return ok
}

func leafText(value any) string {
	switch value := value.(type) {
	case time.Time:
		return value.Format(time.RFC3339Nano)
	case []byte:
		return string(value)
	default:
		return tree.Text(value)
	}
}

// mapStrings returns a deep copy of branches with each string value changed.
func mapStrings(branches sops.TreeBranches, change func(string) any) sops.TreeBranches {
	var walk func(node any) any
	walk = func(node any) any {
		switch node := node.(type) {
		case sops.TreeBranch:
			out := make(sops.TreeBranch, len(node))
			for i, item := range node {
				out[i] = sops.TreeItem{Key: item.Key, Value: walk(item.Value)}
			}
			return out
		case []any:
			out := make([]any, len(node))
			for i, item := range node {
				out[i] = walk(item)
			}
			return out
		case string:
			return change(node)
		default:
			return node
		}
	}
	out := make(sops.TreeBranches, len(branches))
	for i, branch := range branches {
		out[i] = walk(branch).(sops.TreeBranch)
	}
	return out
}

func clone(branches sops.TreeBranches) sops.TreeBranches {
	return mapStrings(branches, func(s string) any { return s })
}

// forOutput quotes the strings that the YAML emitter would corrupt: a block
// scalar that starts with a tab comes out as null, and one that starts with
// other white space can lose it.
func forOutput(format formats.Format, branches sops.TreeBranches) sops.TreeBranches {
	if format != formats.Yaml {
		return branches
	}
	return mapStrings(branches, func(s string) any {
		fragile := strings.ContainsAny(s, "\u0085\u2028\u2029") || s == "<<" ||
			strings.Contains(s, "\n") && strings.TrimLeftFunc(s, unicode.IsSpace) != s
		if fragile {
			return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: s}
		}
		return s
	})
}

// escapeForYAML escapes what JSON allows raw but YAML refuses or folds: Helm
// reads JSON with its YAML parser.
func escapeForYAML(json []byte) []byte {
	var out bytes.Buffer
	for _, r := range string(json) {
		if r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.Bytes()
}
