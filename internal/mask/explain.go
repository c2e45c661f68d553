package mask

import (
	"slices"
	"strconv"
	"strings"

	"helm-secrets-diff/internal/report"
)

// explained is an object's text, matched to an outline.
type explained struct {
	// lines has no parts where the outline does not account for the text.
	lines []line
	// exact is set when every line is accounted for, and no secret had to be
	// read as escaped.
	exact bool
}

// hole is a line of an outline that is not public.
type hole struct {
	line
	// block is the indentation of the block scalar that holds it, if any.
	block string
}

// explain replaces each real line by the outline's line that it fills.
// secrets are those of the side that real comes from.
func (o outline) explain(real []string, secrets map[string]string) explained {
	e := explained{exact: true}
	if o.fitsInPlace(real, secrets) {
		for i, text := range real {
			e.fill(o[i], text, secrets)
		}
		return e
	}
	texts := make([]string, len(o))
	for i, l := range o {
		texts[i] = l.real
	}
	blocks := blockIndents(texts)
	for i, l := range o {
		if !l.IsPublic() {
			texts[i] = "\x00" + strconv.Itoa(i)
		}
	}
	hunks(real, texts, func(i, _ int) { e.lines = append(e.lines, publicLine(real[i])) }, func(i0, i1, j0, j1 int) {
		var holes []hole
		for j := j0; j < j1; j++ {
			if !o[j].IsPublic() && o[j].appliesTo(secrets) {
				holes = append(holes, hole{o[j], blocks[j]})
			}
		}
		e.hunk(real[i0:i1], holes, secrets)
	})
	return e
}

func (o outline) fitsInPlace(real []string, secrets map[string]string) bool {
	if len(o) != len(real) {
		return false
	}
	for i, l := range o {
		fits := l.real == real[i]
		if !l.IsPublic() {
			fits = l.appliesTo(secrets) && l.starts(real[i]) && l.fits(real[i])
		}
		if !fits {
			return false
		}
	}
	return true
}

// appliesTo is false for a line that names a secret which this side lacks.
func (l line) appliesTo(secrets map[string]string) bool {
	return !slices.ContainsFunc(l.Spans, func(p report.Span) bool { return p.Origin == report.Secret && secrets[p.Text] == "" })
}

// starts reports whether text can be the first line of what fills l.
func (l line) starts(text string) bool {
	start, key := head(l.prefix())
	if key != "" || strings.Contains(start, "-") {
		start = strings.TrimRight(start, " ")
	}
	// Only a line that starts with a hole can be indented further by what fills it.
	return strings.HasPrefix(text, start) && (strings.TrimSpace(l.prefix()) == "" || indent(text) == indent(l.prefix()))
}

func (e *explained) fill(l line, real string, secrets map[string]string) {
	e.exact = e.exact && (l.Has(report.Derived, report.Random) || l.spells(real, secrets))
	e.lines = append(e.lines, line{l.Spans, real})
}

// searchAhead bounds the search for a hole's first line, which would
// otherwise be quadratic in an object whose keys all changed.
const searchAhead = 200

func (e *explained) hunk(real []string, holes []hole, secrets map[string]string) {
	skip := func(texts []string) {
		for _, text := range texts {
			e.exact = false
			e.lines = append(e.lines, line{real: text})
		}
	}
	for i, hole := range holes {
		for start := range min(len(real), searchAhead) {
			if !hole.starts(real[start]) {
				continue
			}
			if taken := hole.extent(real[start:], holes[i+1:], secrets); taken > 0 {
				skip(real[:start])
				e.fill(hole.line, strings.Join(real[start:start+taken], "\n"), secrets)
				real = real[start+taken:]
				break
			}
		}
	}
	skip(real)
}

// extent returns how many lines fill the hole, or zero. A multi-line value
// takes one line of output, which hides its length.
func (l hole) extent(real []string, later []hole, secrets map[string]string) int {
	allowed := 1
	for _, p := range l.Spans {
		if breaks := strings.Count(secrets[p.Text], "\n"); p.Origin == report.Secret && breaks > 0 {
			allowed += breaks + 1 // toYaml adds a line for the block's indicator.
		}
	}
	// In a block of text, a derived value may have any number of lines.
	open := l.block != "" && l.Has(report.Derived, report.Random)
	longest := 1
	for ; longest < len(real)-min(len(later), len(real)-1); longest++ {
		next := real[longest]
		if len(later) > 0 && strings.TrimSpace(later[0].prefix()) != "" && later[0].starts(next) && !continues(real[0], next) {
			break
		}
		if longest >= allowed && !continues(real[0], next) && (!open || !strings.HasPrefix(next, l.block)) {
			break
		}
	}
	for taken := longest; taken > 0; taken-- {
		if l.fits(strings.Join(real[:taken], "\n")) {
			return taken
		}
		if longest-taken > searchAhead {
			taken = min(taken, 2)
		}
	}
	return 0
}
