package mask

import (
	"slices"
	"strings"

	"helm-secrets-diff/internal/mask/probe"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/report"
)

// An outline is an object as it renders without its secrets: public lines,
// and lines with holes. It is made from the two stand-in renders alone, so
// showing it says nothing about the secrets. Each line's real is its text in
// the first render.
type outline []line

// hunks calls same for each common line, and differ for each run between them.
func hunks(a, b []string, same func(i, j int), differ func(i0, i1, j0, j1 int)) {
	i, j, i0, j0 := 0, 0, 0, 0
	flush := func() {
		if i > i0 || j > j0 {
			differ(i0, i, j0, j)
		}
	}
	for _, op := range diff.Align(a, b) {
		switch op {
		case diff.Remove:
			i++
		case diff.Add:
			j++
		case diff.Same:
			flush()
			same(i, j)
			i, j = i+1, j+1
			i0, j0 = i, j
		}
	}
	flush()
}

// outliner makes outlines from renders with its stand-ins.
type outliner struct{ *probe.StandIns }

func (s outliner) outline(a, b []string) outline {
	var o outline
	hunks(a, b, func(i, _ int) { o = append(o, publicLine(a[i])) }, func(i0, i1, j0, j1 int) {
		for _, l := range s.hunk(a[i0:i1], b[j0:j1]) {
			// How many lines a derived block takes says how long a secret is.
			if last := len(o) - 1; last < 0 || !isBlank(l) || !isBlank(o[last]) {
				o = append(o, l)
			}
		}
	})
	return o
}

// isBlank reports whether a line is all hole.
func isBlank(l line) bool {
	return l.Has(report.Derived) && !slices.ContainsFunc(l.Spans, func(p report.Span) bool { return strings.TrimSpace(p.Text) != "" })
}

func (s outliner) hunk(a, b []string) []line {
	var lines []line
	for len(a) > 0 && len(b) > 0 {
		// Inside a block of text, one stand-in may have been folded over more
		// lines than the other.
		first, second := a[0], b[0]
		for a, b = a[1:], b[1:]; len(a) != len(b) && (len(a) > 0 && continues(first, a[0]) || len(b) > 0 && continues(second, b[0])); {
			for ; len(a) > 0 && continues(first, a[0]); a = a[1:] {
				first += " " + strings.TrimSpace(a[0])
			}
			for ; len(b) > 0 && continues(second, b[0]); b = b[1:] {
				second += " " + strings.TrimSpace(b[0])
			}
		}
		lines = append(lines, s.merge(first, second))
	}
	if len(a) > 0 {
		lines = append(lines, hiddenAfter(indent(a[0]), report.Derived, a[0]))
	}
	return lines
}

// These end and start the public text around a derived value. None of them
// occurs inside hex or base64, where two renders can agree by chance.
const (
	openers = " :=\"'@,;&?([{>" + seal
	closers = " :\"'@,;&)]}<"
)

func (s outliner) merge(first, second string) line {
	a, b := s.Abstract(0, first), s.Abstract(1, second)
	if a == b {
		return line{s.Spans(a), first}
	}
	shorter := min(len(a), len(b))
	start, end := 0, 0
	for start < shorter && a[start] == b[start] {
		start++
	}
	prefix := a[:strings.LastIndexAny(a[:start], openers)+1]
	if s.Shaped {
		// The renders share the secret's punctuation, so only a key is safe.
		prefix, _ = head(prefix)
		return line{append(s.Spans(prefix), report.Span{Origin: report.Derived}), first}
	}
	for end < shorter-len(prefix) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	suffix := ""
	if at := strings.IndexAny(a[len(a)-end:], closers); at >= 0 {
		suffix = a[len(a)-end+at:]
	}
	return line{slices.Concat(s.Spans(prefix), report.Spans{{Origin: report.Derived}}, s.Spans(suffix)), first}
}

// labelVolatile marks the holes that differ in another render with the same
// stand-ins, and so would differ without any secret.
func (o outline) labelVolatile(again []string) {
	repeated := make(map[string]bool, len(again))
	for _, text := range again {
		repeated[text] = true
	}
	for _, l := range o {
		for i, p := range l.Spans {
			if p.Origin == report.Derived && !repeated[l.real] {
				l.Spans[i].Origin = report.Random
			}
		}
	}
}
