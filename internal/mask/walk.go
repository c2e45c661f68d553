package mask

import (
	"slices"
	"strconv"
	"strings"

	"helm-secrets-diff/internal/mask/layout"
	"helm-secrets-diff/internal/mask/outline"
	"helm-secrets-diff/internal/report"
)

// line is what is shown for one or more lines of an object.
type line struct {
	report.Spans
	// real is compared, but never shown.
	real string
	// field is the one whose value the line shows or hides, and name its key as shown.
	field *layout.Field
	name  string
	// rendered is what the stand-in renders have in the line's place, if they explain it.
	rendered outline.Pattern
	// whole is set if the line stands for all of its field.
	whole bool
}

// part says which text of a field a claim is about.
type part int

const (
	keyPart part = iota
	valuePart
	// rowPart is one line of a block, or a comment above the field.
	rowPart
)

// claim is text that the outlines do not explain.
type claim struct {
	field *layout.Field
	part  part
	text  string
	// inHole is set where the stand-in renders have a secret, and contradicted
	// where they have other public text. moved is set for a row that they have
	// in another place.
	inHole, contradicted, moved bool
}

// id is the same for the same claim in another render of the object.
func (c claim) id() string {
	if c.part == rowPart {
		return c.field.Path + "\n" + c.text
	}
	return c.field.Path + "\x00" + strconv.Itoa(int(c.part))
}

// walker turns an object into lines. What an outline explains is shown as the
// outline has it, and the rest is for judge to decide.
type walker struct {
	// secrets are those that the object was rendered with.
	secrets map[string]string
	// omitted are those of them that the outlines have a default in place of.
	omitted map[string]bool
	judge   func(claim) report.Origin
	// isForeign, if set, tells a row that the chart would not give today, even with the secrets.
	isForeign func(claim) bool

	lines []line
	// hidden lists the keys and values that are not shown whole.
	hidden []claim
	// inexact is set once a hole may hold more than the outline says.
	inexact bool
}

// field walks one field beside its counterparts in the outlines, the side's own first.
func (w *walker) field(real *layout.Field, shapes []*outline.Field) {
	shapes = slices.DeleteFunc(shapes, func(shape *outline.Field) bool { return shape == nil })
	w.comments(real, shapes)
	head, keep := w.head(real, shapes)
	switch {
	case !keep:
	case real.Sealed:
		w.sealed(real, head, shapes)
	default:
		w.value(real, head, shapes)
	}
}

func (w *walker) children(real *layout.Field, shapes []*outline.Field) {
	counterparts := make([][]*outline.Field, len(shapes))
	for k, shape := range shapes {
		counterparts[k] = shape.Counterparts(real, w.secrets)
	}
	for i, child := range real.Fields {
		var below []*outline.Field
		for _, found := range counterparts {
			below = append(below, found[i])
		}
		w.field(child, below)
	}
}

// head returns the start of the field's line. It is false for a field that
// exists only because of a secret, and has been hidden whole.
func (w *walker) head(real *layout.Field, shapes []*outline.Field) (report.Spans, bool) {
	plain := report.Plain(real.Lead + real.Head)
	if real.Head == "" || len(shapes) > 0 && shapes[0].Head.IsPublic() {
		return plain, true
	}
	key := claim{field: real, part: keyPart, text: real.Key}
	if len(shapes) > 0 && w.has(shapes[0].Head) {
		w.hidden = append(w.hidden, key)
		return slices.Concat(report.Plain(real.Lead), shapes[0].Head), true
	}
	switch origin := w.judge(key); origin {
	case report.Public:
		return plain, true
	case report.Derived:
		for field := range real.All {
			w.hidden = append(w.hidden, claim{field: field, part: keyPart, text: field.Key})
		}
		// As a comment, the marker leaves the text YAML.
		w.hideValue(real, report.Spans{{Text: real.Lead + "# "}, {Origin: origin}}, nil)
		w.joinRepeat()
		return nil, false
	default:
		w.hidden = append(w.hidden, key)
		return report.Spans{{Text: real.Lead}, {Origin: origin}, {Text: real.Head[len(strings.TrimRight(real.Head, ": \t")):]}}, true
	}
}

// has reports whether the object's values have every secret that a pattern
// names. They may not, where the outline is the other side's.
func (w *walker) has(pattern outline.Pattern) bool {
	return !slices.ContainsFunc(pattern, func(s report.Span) bool { return s.Origin == report.Secret && w.secrets[s.Text] == "" })
}

func (w *walker) value(real *layout.Field, head report.Spans, shapes []*outline.Field) {
	for _, shape := range shapes {
		switch {
		case !shape.Text.IsPublic():
			w.hole(real, head, shape)
			return
		case shape.HasHoles() && real.Fields == nil:
			w.block(real, head, shapes, shape)
			return
		case !shape.HasHoles() && isSame(real, shape.Sample) && !w.omitted[real.Value]:
			w.show(real, head)
			w.children(real, shapes)
			return
		}
	}
	if real.Block != nil {
		w.block(real, head, shapes, nil)
		return
	}
	origin := report.Public
	if real.Lines != nil && (real.Fields == nil || strings.TrimSpace(real.Text) != "") {
		origin = w.judge(claim{field: real, part: valuePart, text: textOf(real), contradicted: len(shapes) > 0, inHole: w.omitted[real.Value]})
	}
	switch {
	case origin == report.Public:
		w.show(real, head)
	case real.Fields != nil:
		w.lines = append(w.lines, line{Spans: slices.Concat(head, report.Spans{{Text: "# "}, {Origin: origin}}), real: real.Lines[0]})
	default:
		w.hideValue(real, append(head, report.Span{Origin: origin}), nil)
		w.joinRepeat()
	}
	w.children(real, shapes)
}

// isSame passes over a change of style, as a post-renderer makes.
func isSame(real, sample *layout.Field) bool {
	if (real.Fields == nil) != (sample.Fields == nil) {
		return false
	}
	return real.Text == sample.Text && slices.Equal(real.Block, sample.Block) || real.Fields == nil && real.Value == sample.Value && !real.HasComment()
}

// textOf returns all that showing a scalar's line would reveal.
func textOf(real *layout.Field) string {
	if real.Fields != nil || real.HasComment() || strings.IndexAny(real.Text, "&!") == 0 {
		return real.Text
	}
	return real.Value
}

// show prints the field's own lines as they are, but for a key that is hidden.
func (w *walker) show(real *layout.Field, head report.Spans) {
	lines := slices.Concat(real.Lines, real.Block)
	if !head.IsPublic() && real.Lines != nil {
		w.lines = append(w.lines, line{Spans: slices.Concat(head, report.Plain(real.Text)), real: strings.Join(real.Lines, "\n")})
		lines = real.Block
	}
	for _, text := range lines {
		w.lines = append(w.lines, line{Spans: report.Plain(text), real: text, field: real, name: nameIn(head)})
	}
}

func nameIn(head report.Spans) string { return strings.Trim(head.String(), ` -:"'`) }

// hideValue shows spans in place of the field and everything below it.
func (w *walker) hideValue(real *layout.Field, spans report.Spans, rendered outline.Pattern) {
	for field := range real.All {
		w.hidden = append(w.hidden, claim{field: field, part: valuePart, text: field.Value})
	}
	name, _, _ := strings.Cut(spans.String(), ": ")
	w.lines = append(w.lines, line{Spans: spans, real: real.Spelling(), field: real, name: nameIn(report.Plain(name)), rendered: rendered, whole: true})
}

// joinRepeat merges the last line into the one before, if both are nothing but
// the same markers: their number would say how long a secret is.
func (w *walker) joinRepeat() {
	last := len(w.lines) - 1
	if last < 1 {
		return
	}
	bare := func(l line) string { return strings.Trim(l.String(), " -#") }
	a, b := w.lines[last-1], w.lines[last]
	if isBare(a) && isBare(b) && bare(a) == bare(b) && (b.Has(report.Derived) || a.String() == b.String()) {
		w.lines[last-1].real += "\n" + b.real
		w.lines = w.lines[:last]
	}
}

// hole handles a field whose own line has a secret in it. Whatever YAML the
// real value turned into, it takes one line.
func (w *walker) hole(real *layout.Field, head report.Spans, shape *outline.Field) {
	if real.Lines == nil {
		head = report.Plain(shape.Sample.Lead)
	}
	goesOn := shape.Fields != nil && real.Fields != nil || shape.Block != nil && real.Block != nil
	text := real.Text
	switch {
	case goesOn:
	case real.Fields != nil:
		text = strings.TrimPrefix(real.Spelling(), real.Lead+strings.TrimRight(real.Head, " "))
	case real.Block != nil:
		text = real.Value
	}
	pattern := shape.Text
	if !w.has(pattern) || !outline.Fits(pattern, text) && !outline.Fits(pattern, real.Value) {
		origin := w.judge(claim{field: real, part: valuePart, text: text, inHole: true})
		w.hideValue(real, append(head, report.Span{Origin: origin}), nil)
		return
	}
	w.noteFilling(pattern, text, shape.Sample.Text)
	if !goesOn {
		w.hideValue(real, slices.Concat(head, pattern), pattern)
		return
	}
	w.hidden = append(w.hidden, claim{field: real, part: valuePart, text: real.Value})
	w.lines = append(w.lines, line{Spans: slices.Concat(head, pattern), real: strings.Join(real.Lines, "\n"), field: real, name: nameIn(head), rendered: pattern})
	w.blockRows(real, head, []*outline.Field{shape})
	w.children(real, []*outline.Field{shape})
}

// noteFilling checks that a hole holds its secret and nothing else. What is
// derived cannot be checked, so it must at least look like the digest in sample.
func (w *walker) noteFilling(pattern outline.Pattern, real, sample string) {
	exact := outline.Filled(pattern, w.secrets) == real
	if pattern.Has(report.Derived, report.Random) {
		exact = isBare(line{Spans: pattern}) && len(real) == len(sample) && !strings.Contains(real, " ")
	}
	w.inexact = w.inexact || !exact
}

// sealed hides a Secret's value, naming it if it is exactly one secret.
func (w *walker) sealed(real *layout.Field, head report.Spans, shapes []*outline.Field) {
	var pattern outline.Pattern
	if len(shapes) > 0 && w.has(shapes[0].Text) && shapes[0].Sample.Sealed {
		pattern = shapes[0].Text
	}
	if pattern.IsPublic() && real.Value != shapes[0].Sample.Value || !outline.Fits(pattern, real.Value) {
		pattern = nil
	}
	marker := report.Span{Origin: report.Payload}
	switch {
	case real.Value == "":
		marker.Origin = report.Empty
	case pattern.Has(report.Random):
		marker.Origin = report.Random
	case len(pattern) == 3 && pattern[0].Text+pattern[2].Text == "" && pattern[1].Origin == report.Secret:
		marker = pattern[1]
	}
	w.inexact = w.inexact || pattern == nil || pattern.Has(report.Secret) && !pattern.Has(report.Derived) && outline.Filled(pattern, w.secrets) != real.Value
	w.hideValue(real, append(head, marker), pattern)
}
