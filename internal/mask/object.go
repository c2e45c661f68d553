package mask

import (
	"maps"
	"slices"
	"strings"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/report"
)

// view picks the text to mask from an object: its body, or its name.
type view func(*manifest.Object) []string

// viewOf spells other renders of an object the way that the object itself is.
func (m *masker) viewOf(object *manifest.Object) view {
	return func(other *manifest.Object) []string {
		if formed, err := other.As(object.Form); err == nil {
			other = formed
		}
		return m.spell(other)
	}
}

func nameView(o *manifest.Object) []string {
	return []string{"namespace: " + strings.ReplaceAll(o.Namespace, "\n", " "), "name: " + strings.ReplaceAll(o.Name, "\n", " ")}
}

// outlineOf returns nil if the side has no probe, or the object is not in it.
func (s *side) outlineOf(object *manifest.Object, see view) outline {
	if !s.needsProbe() || s.probe() == nil {
		return nil
	}
	p := s.probe()
	a, b := p.Renders[0].Counterpart(object, s.ids), p.Renders[1].Counterpart(object, s.ids)
	if a == nil || b == nil {
		return nil
	}
	o := outliner{p.StandIns}.outline(see(a), see(b))
	if slices.ContainsFunc(o, func(l line) bool { return l.Has(report.Derived) }) {
		if again := p.Again().Counterpart(a, nil); again != nil {
			o.labelVolatile(see(again))
		}
	}
	return o
}

// lines masks what see picks from an object of side s.
func (m *masker) lines(s *side, object *manifest.Object, see view) []line {
	real := see(object)
	lines := m.trace(s, object, real, see)
	for i, l := range lines {
		l = unseal(l)
		if l.IsPublic() && m.showsOmitted(s, l.real) {
			start, _ := head(l.real)
			l = hiddenAfter(start, report.Derived, l.real)
		}
		lines[i] = m.scrub(l)
		m.sawVolatile = m.sawVolatile || l.Has(report.Random)
	}
	return lines
}

// showsOmitted catches a secret that was left out of the probes and happens
// to equal the chart's default.
func (m *masker) showsOmitted(s *side, text string) bool {
	for _, s := range []*side{s, m.new} {
		if s != nil && s.found != nil {
			start, _ := head(text)
			value := strings.Trim(text[len(start):], `"' `)
			if slices.ContainsFunc(s.found.Omitted, func(path string) bool { return s.ByPath[path] == value }) {
				return true
			}
		}
	}
	return false
}

// trace finds the origin of each line.
func (m *masker) trace(s *side, object *manifest.Object, real []string, see view) []line {
	var borrowed outline
	if s != m.new && m.new != nil && m.new.fresh() {
		// After a mere rotation the new side's outline fits the old text too,
		// which saves rendering the old side.
		borrowed = m.new.outlineOf(object, see)
		if m.samePaths && s.SameTemplates != nil && s.SameTemplates() {
			if e := borrowed.explain(real, s.ByPath); e.exact {
				return e.lines
			}
		}
	}
	o := s.outlineOf(object, see)
	if o == nil {
		o = borrowed
	}
	u := unexplained{masker: m, side: s, object: object, see: see, holes: map[string]line{}, keys: map[string]bool{}}
	for _, l := range slices.Concat(borrowed, o) {
		if _, key := head(l.prefix()); key != "" {
			u.keys[key] = true
			if !l.IsPublic() {
				u.holes[key] = l
			}
		}
	}
	return u.resolve(o.explain(real, s.ByPath).lines)
}

func samePaths(a, b *side) bool {
	return a != nil && b != nil && maps.EqualFunc(a.ByPath, b.ByPath, func(string, string) bool { return true })
}

func (m *masker) scrub(l line) line { return line{m.search.Scrub(l.Spans), l.real} }
