package mask

import (
	"slices"
	"strings"

	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/report"
)

// diff compares what the lines stand for, and shows what they may show.
func (m *masker) diff(c diff.Change, old, new []line) []report.Line {
	reals := func(lines []line) []string {
		out := make([]string, len(lines))
		for i, l := range lines {
			out[i] = strings.ReplaceAll(l.real, "\n", "\x00")
		}
		return out
	}
	ignoreRespelling(old, new)
	var out []report.Line
	edited := map[diff.Op]map[string]bool{diff.Remove: {}, diff.Add: {}}
	for _, op := range diff.Lines(reals(old), reals(new)) {
		l := report.Line{Op: op}
		switch op {
		case diff.Remove:
			l.Spans, old = old[0].Spans, old[1:]
		case diff.Add:
			l.Spans, new = new[0].Spans, new[1:]
		case diff.Same:
			l.Spans, old, new = either(old[0].Spans, new[0].Spans), old[1:], new[1:]
		}
		if op != diff.Same && !l.IsPublic() {
			edited[op][l.String()] = true
		}
		for _, span := range l.Spans {
			m.seen[span.Origin] = true
		}
		out = append(out, l)
	}
	sides := map[diff.Op]string{diff.Remove: "old", diff.Add: "new"}
	if c.Type == diff.Drifted {
		sides = map[diff.Op]string{diff.Remove: "live", diff.Add: "release"}
	}
	for i, l := range out {
		if l.Op != diff.Same && !l.IsPublic() {
			readsAlike := edited[diff.Remove][l.String()] && edited[diff.Add][l.String()]
			out[i].Spans = m.tagged(l.Spans, sides[l.Op], c, readsAlike)
		}
	}
	if !slices.ContainsFunc(out, func(l report.Line) bool { return l.Op != diff.Same }) {
		out = append(out, report.Line{Op: diff.Add, Spans: report.Plain("# <only the spelling or the comments changed>")})
	}
	return out
}

// ignoreRespelling makes a hidden value equal on both sides if only its quoting
// or folding differs. Writers choose those by the value, so the change would
// say something about a secret, and show the reader nothing.
func ignoreRespelling(old, new []line) {
	type value struct{ path, shown, decoded string }
	valueOf := func(l line) (value, bool) {
		if !l.whole || l.rendered == nil || l.field.Fields != nil || l.field.Block == nil && l.field.HasComment() {
			return value{}, false
		}
		return value{l.field.Path, l.String(), l.field.Value}, true
	}
	spellings := map[value]string{}
	for _, l := range old {
		if v, ok := valueOf(l); ok {
			spellings[v] = l.real
		}
	}
	for i, l := range new {
		if v, ok := valueOf(l); ok && spellings[v] != "" {
			new[i].real = spellings[v]
		}
	}
}

// either picks the masking of a line that both sides have. What one side
// knows to be secret is secret, and what it proves public is public.
func either(old, new report.Spans) report.Spans {
	if new.Has(report.Unknown) && !old.Has(report.Unknown) || new.IsPublic() && old.Has(report.Secret, report.Derived) {
		return old
	}
	return new
}

// tagged says which side the markers of a changed line are on, where they may
// differ. A line must not read like its replacement, even if no secret is known to.
func (m *masker) tagged(spans report.Spans, side string, c diff.Change, readsAlike bool) report.Spans {
	bothExist := c.Old != nil && c.New != nil
	mayDiffer := func(s report.Span) bool {
		if s.Origin == report.Secret && c.Type != diff.Drifted {
			return m.changed(s.Text)
		}
		return s.Origin != report.Public && bothExist
	}
	force := readsAlike && !slices.ContainsFunc(spans, mayDiffer)
	spans = slices.Clone(spans)
	for i, s := range spans {
		if s.Origin != report.Public && s.Origin != report.Empty && s.Origin != report.Default && (force || mayDiffer(s)) {
			spans[i].Side = side
		}
	}
	return spans
}
