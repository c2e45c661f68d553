// Package outline describes an object as it renders without its secrets. An
// outline is made from stand-in renders alone, so showing it says nothing about
// the secrets. The real object is only matched against it.
//
// It may import mask/layout, mask/probe, plan/diff and report.
package outline

import (
	"slices"
	"strings"

	"helm-secrets-diff/internal/mask/layout"
	"helm-secrets-diff/internal/mask/probe"
	"helm-secrets-diff/internal/report"
)

// Field is what two stand-in renders share of one field.
type Field struct {
	// Sample is the field in the first render.
	Sample     *layout.Field
	Head, Text Pattern
	// Above and Block have a pattern for each line. Those of Block are without Indent.
	Above, Block []Pattern
	Indent       string
	Fields       []*Field
}

// HasHoles reports whether the field's own value depends on a secret, or on chance.
func (f *Field) HasHoles() bool {
	return !f.Text.IsPublic() || slices.ContainsFunc(f.Block, func(row Pattern) bool { return !row.IsPublic() })
}

type builder struct{ *probe.StandIns }

// Of returns the outline of an object from its two stand-in renders. again is
// the first of them once more, which shows what differs by itself.
func Of(standIns *probe.StandIns, first, second, again *layout.Field) *Field {
	return builder{standIns}.field(first, second, again)
}

func (b builder) field(x, y, again *layout.Field) *Field {
	f := &Field{Sample: x, Head: b.merge(x.Head, y.Head), Text: b.merge(x.Text, y.Text), Above: b.rows(x.Above, y.Above, again.Above)}
	if f.Head.Has(report.Derived) && (b.Shaped || again.Head != x.Head) {
		// A key keeps its colon, so that the text stays YAML.
		f.Head = Pattern{{}, {Origin: report.Derived}, {Text: ":" + x.Head[strings.LastIndexByte(x.Head, ':')+1:]}}
	}
	switch {
	case again.Text != x.Text:
		f.Text = random(quoteOf(x), quoteOf(x))
	case (x.Block == nil) != (y.Block == nil), x.IsList != y.IsList, (x.Fields == nil) != (y.Fields == nil), b.Shaped && f.Text.Has(report.Derived):
		f.Text = Pattern{{Origin: report.Derived}}
	default:
		var rows [3][]string
		f.Indent, rows[0] = layout.Dedent(x.Block)
		_, rows[1] = layout.Dedent(y.Block)
		_, rows[2] = layout.Dedent(again.Block)
		f.Block, f.Fields = b.rows(rows[0], rows[1], rows[2]), b.children(x, y, again)
	}
	return f
}

func quoteOf(f *layout.Field) string {
	if !f.Sealed && strings.IndexAny(f.Text, `"'`) == 0 {
		return f.Text[:1]
	}
	return ""
}

// children leaves out those that only one render has.
func (b builder) children(x, y, again *layout.Field) []*Field {
	if len(x.Fields) == 0 {
		return nil
	}
	marks := func(family int, f *layout.Field) []string {
		marks := make([]string, len(f.Fields))
		for i, child := range f.Fields {
			marks[i] = b.Abstract(family, markOf(child, f.IsList))
		}
		return marks
	}
	own := marks(0, x)
	always := func(int, int) bool { return true }
	inSecond, inAgain := pair(own, marks(1, y), x.IsList, always), pair(own, marks(0, again), x.IsList, always)
	var fields []*Field
	for i, child := range x.Fields {
		repeated := child
		if inAgain[i] >= 0 {
			repeated = again.Fields[inAgain[i]]
		}
		if inSecond[i] >= 0 {
			fields = append(fields, b.field(child, y.Fields[inSecond[i]], repeated))
		}
	}
	return fields
}
