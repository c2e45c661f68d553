package mask

import (
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/report"
)

// document returns one side of a masked diff: the lines whose Op is not absent.
// Its structure is worked out only for the formats that ask.
func document(lines []report.Line, absent diff.Op) report.Document {
	text := func(suppressed func(report.Line) bool) string {
		var b strings.Builder
		for _, l := range lines {
			if l.Op != absent && !suppressed(l) {
				b.WriteString(l.String() + "\n")
			}
		}
		return b.String()
	}
	return report.Document{
		Data: sync.OnceValue(func() map[string]any {
			data, _ := manifest.Decode(text(func(report.Line) bool { return false }))
			return data
		}),
		Node: func(suppressed func(report.Line) bool) *yaml.Node {
			var node yaml.Node
			if yaml.Unmarshal([]byte(text(suppressed)), &node) != nil || node.IsZero() {
				return nil
			}
			return &node
		},
	}
}
