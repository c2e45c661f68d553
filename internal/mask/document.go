package mask

import (
	"strconv"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/values/tree"
)

// document returns one side of a masked diff: the lines whose Op is not absent.
// Its structure is worked out only for the formats that ask.
func document(lines []report.Line, absent diff.Op) report.Document {
	return report.Document{
		Data: sync.OnceValue(func() map[string]any {
			text, restore := withPlaceholders(lines, func(l report.Line) bool { return l.Op == absent })
			data, err := manifest.Decode(text)
			if err != nil {
				return nil
			}
			return tree.MapText(data, restore)
		}),
		Node: func(suppressed func(report.Line) bool) *yaml.Node {
			text, restore := withPlaceholders(lines, func(l report.Line) bool { return l.Op == absent || suppressed(l) })
			var root yaml.Node
			if yaml.Unmarshal([]byte(text), &root) != nil || root.IsZero() {
				return nil
			}
			for nodes := []*yaml.Node{&root}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
				nodes[0].Value = restore(nodes[0].Value)
			}
			return &root
		},
	}
}

// withPlaceholders joins lines, with a plain word in place of each marker: a
// marker's path may hold anything, and must not end the scalar that it stands in.
func withPlaceholders(lines []report.Line, skip func(report.Line) bool) (text string, restore func(string) string) {
	const edge = "\ue000"
	var b strings.Builder
	var markers []string
	for _, l := range lines {
		if skip(l) {
			continue
		}
		for _, span := range l.Spans {
			if span.Origin == report.Public {
				b.WriteString(span.Text)
				continue
			}
			placeholder := edge + strconv.Itoa(len(markers)) + edge
			markers = append(markers, placeholder, span.String())
			b.WriteString(placeholder)
		}
		b.WriteByte('\n')
	}
	return b.String(), strings.NewReplacer(markers...).Replace
}
