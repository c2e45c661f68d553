package mask

import (
	"slices"
	"strings"
	"sync"

	"helm-secrets-diff/internal/mask/layout"
	"helm-secrets-diff/internal/mask/outline"
	"helm-secrets-diff/internal/report"
)

// comments walks the lines above a field.
func (w *walker) comments(real *layout.Field, shapes []*outline.Field) {
	text := rows{field: real, raw: real.Above, plain: real.Above, isComment: true}
	for _, shape := range shapes {
		text.outlines = append(text.outlines, shape.Above)
	}
	w.rows(text)
}

// block walks a scalar of many lines. holed is the counterpart that has a secret in it, or nil.
func (w *walker) block(real *layout.Field, head report.Spans, shapes []*outline.Field, holed *outline.Field) {
	start, header := len(w.lines), report.Plain(real.Text)
	if holed != nil {
		// A secret's last byte picks the header, and toYaml picks the style by its letters.
		header, shapes = holed.Text, slices.Concat([]*outline.Field{holed}, shapes)
	} else if text := strings.TrimLeft(real.Text, "|>+-123456789 \r"); text != "" && (len(shapes) == 0 || shapes[0].Sample.Text != real.Text) {
		if origin := w.judge(claim{field: real, part: valuePart, text: text}); origin != report.Public {
			w.hideValue(real, append(head, report.Span{Origin: origin}), nil)
			return
		}
	}
	if real.Lines != nil {
		w.lines = append(w.lines, line{Spans: slices.Concat(head, header), real: real.Lead + real.Head + header.String()})
	}
	body := len(w.lines)
	w.blockRows(real, head, shapes)
	if len(w.lines) != body+1 || real.Lines == nil || holed != nil {
		return
	}
	// Whether a value that is hidden whole has many lines is not to be shown.
	if only := w.lines[body]; only.rendered == nil && isBare(only) {
		w.lines = w.lines[:start]
		w.hideValue(real, append(head, only.Spans[1]), nil)
		w.joinRepeat()
	}
}

func (w *walker) blockRows(real *layout.Field, head report.Spans, shapes []*outline.Field) {
	text := rows{field: real, name: nameIn(head), raw: real.Block}
	text.indent, text.plain = layout.Dedent(real.Block)
	for _, shape := range slices.Backward(shapes) {
		if shape.Block != nil {
			text.outlines = slices.Insert(text.outlines, 0, shape.Block)
			text.indent = strings.Repeat(" ", max(0, len(real.Lead)+len(shape.Indent)-len(shape.Sample.Lead)))
		}
	}
	if real.Block == nil && real.Fields == nil {
		text.plain = strings.Split(strings.TrimSuffix(real.Value, "\n"), "\n")
		for _, row := range text.plain {
			text.raw = append(text.raw, text.indent+row)
		}
	}
	w.rows(text)
}

// rows are the lines of a block, or comments.
type rows struct {
	field *layout.Field
	name  string
	// raw is as the object has them, and plain is without indent.
	raw, plain []string
	indent     string
	isComment  bool
	outlines   [][]outline.Pattern
}

func (w *walker) rows(text rows) {
	if len(text.raw) == 0 {
		return
	}
	var own []outline.Pattern
	if len(text.outlines) > 0 {
		own = text.outlines[0]
	}
	first := len(w.lines)
	elsewhere := sync.OnceValue(func() elsewhere { return indexRows(text.outlines) })
	for _, run := range w.withoutForeign(text, outline.Match(own, text.plain, w.secrets)) {
		l := line{real: strings.Join(text.raw[run.From:run.To], "\n"), rendered: run.Pattern}
		if !text.isComment {
			l.field, l.name = text.field, text.name
		}
		switch row := text.plain[run.From]; {
		case run.Pattern.IsPublic():
			l.Spans = report.Plain(l.real)
		case run.Pattern != nil && w.has(run.Pattern):
			w.noteFilling(run.Pattern, strings.Join(text.plain[run.From:run.To], "\n"), "")
			l.Spans = slices.Concat(report.Plain(text.indent), run.Pattern)
		case strings.TrimSpace(l.real) == "" && len(w.lines) > 0 && !w.lines[len(w.lines)-1].IsPublic():
			// It may be the end of the secret above.
			w.lines[len(w.lines)-1].real += "\n" + l.real
			continue
		case strings.TrimSpace(l.real) == "":
			l.Spans = report.Plain(l.real)
		default:
			l.Spans, l.rendered = w.row(text, row, l.real, run.Pattern != nil, elsewhere()), nil
		}
		if !l.IsPublic() && !text.isComment {
			w.hidden = append(w.hidden, claim{field: text.field, part: valuePart, text: strings.TrimSpace(l.real)})
		}
		if last := len(w.lines) - 1; last >= first && l.rendered == nil && isBare(l) && !w.lines[last].IsPublic() {
			// It may be more of the secret above, whose length is not to be shown.
			w.lines[last].real += "\n" + l.real
		} else {
			w.lines = append(w.lines, l)
		}
	}
}

// withoutForeign takes out of each hole the rows at its ends that no secret
// gave. An earlier subchart's lines would otherwise vanish into the marker.
func (w *walker) withoutForeign(text rows, runs []outline.Run) []outline.Run {
	var out []outline.Run
	for _, run := range runs {
		kept := run
		if w.isForeign != nil && run.To-run.From > 1 && !run.Pattern.Has(report.Random) {
			foreign := func(i int) bool { return w.isForeign(claim{field: text.field, part: rowPart, text: text.plain[i]}) }
			for kept.To-kept.From > 1 && foreign(kept.To-1) {
				kept.To--
			}
			for kept.To-kept.From > 1 && foreign(kept.From) {
				kept.From++
			}
			if !outline.Fits(run.Pattern, strings.Join(text.plain[kept.From:kept.To], "\n")) {
				kept = run
			}
		}
		for i := run.From; i < run.To; i++ {
			if i == kept.From {
				out = append(out, kept)
			} else if i < kept.From || i >= kept.To {
				out = append(out, outline.Run{From: i, To: i + 1})
			}
		}
	}
	return out
}

// isBare is true of a line that shows nothing but markers.
func isBare(l line) bool {
	return !l.IsPublic() && !slices.ContainsFunc(l.Spans, func(s report.Span) bool { return s.Origin == report.Public && strings.Trim(s.Text, ` -#:"'`) != "" })
}

// elsewhere is what the outlines of a text have, in any order.
type elsewhere struct {
	public map[string]bool
	// prefixes are those of the rows with holes, by their labels.
	prefixes map[string][]string
}

func firstWord(row string) string {
	word, _, _ := strings.Cut(strings.TrimSpace(outline.Label(row)+" "+row), " ")
	return word
}

func indexRows(outlines [][]outline.Pattern) elsewhere {
	index := elsewhere{map[string]bool{}, map[string][]string{}}
	for _, row := range slices.Concat(outlines...) {
		if prefix := outline.Prefix(row); row.IsPublic() {
			index.public[row.String()] = true
		} else if strings.TrimSpace(prefix) != "" {
			index.prefixes[firstWord(prefix)] = append(index.prefixes[firstWord(prefix)], prefix)
		}
	}
	return index
}

// row decides on a row that its outline does not have in that place.
func (w *walker) row(text rows, row, raw string, inHole bool, known elsewhere) report.Spans {
	label := ""
	for _, prefix := range known.prefixes[firstWord(row)] {
		if strings.HasPrefix(row, prefix) {
			label, inHole = prefix, true
		}
	}
	origin := w.judge(claim{field: text.field, part: rowPart, text: row, inHole: inHole, moved: known.public[row], contradicted: text.outlines != nil})
	switch {
	case origin == report.Public:
		return report.Plain(raw)
	case text.isComment:
		label = layout.Indent(row) + "# "
	case label == "" && origin != report.Derived:
		name := claim{field: text.field, part: keyPart, text: outline.Label(row)}
		if strings.TrimSpace(name.text) != "" && w.judge(name) == report.Public {
			label = name.text
		}
	}
	return report.Spans{{Text: text.indent + label}, {Origin: origin}}
}
