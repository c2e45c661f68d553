package mask

import (
	"slices"
	"strings"
	"sync"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask/classify"
	"helm-secrets-diff/internal/mask/outline"
	"helm-secrets-diff/internal/mask/words"
	"helm-secrets-diff/internal/report"
)

// Text is printed for one of three reasons: the stand-in renders have it, it is
// made of public words, or someone else set it in the cluster.

// subject is an object that is being masked.
type subject struct {
	*manifest.Object
	side *side
	see  view
}

// lines masks what see picks from an object.
func (m *masker) lines(object *manifest.Object, see view) []line {
	return m.scrubbed(m.walk(subject{object, m.sideOf(object), see}).lines)
}

// scrubbed applies the backstop to lines, in place.
func (m *masker) scrubbed(lines []line) []line {
	for i := range lines {
		lines[i].Spans = m.known.Scrub(lines[i].Spans)
	}
	return lines
}

func (m *masker) walk(s subject) *walker {
	real := s.see(s.Object)
	attempt := func(judge func(claim) report.Origin, outlines ...*outline.Field) *walker {
		w := &walker{secrets: s.side.ByPath, judge: judge}
		if len(outlines) > 1 && !s.side.fresh() && !s.Live {
			w.isForeign = m.foreignRows(s)
		}
		for _, side := range m.sides() {
			if outlines != nil && side.fresh() && side.probe() != nil {
				w.omitted = side.probe().Omitted
			}
		}
		w.field(real, outlines)
		return w
	}
	if m.blackout() != "" {
		return attempt(func(c claim) report.Origin { return m.judgeBlindly(s, c) })
	}
	var borrowed []*outline.Field
	for _, other := range m.sides() {
		// An earlier revision is not rendered, so it borrows from both.
		if other != s.side && (other == m.new || s.side != m.new) {
			borrowed = append(borrowed, m.outlineOf(other, s))
		}
	}
	if m.onlyRotated(s.side) {
		// The new side's outline may fit the old text too, which saves rendering the old side.
		explained := true
		w := attempt(func(claim) report.Origin {
			explained = false
			return report.Unknown
		}, borrowed[0])
		if explained && !w.inexact {
			return w
		}
	}
	own := m.outlineOf(s.side, s)
	dependent := sync.OnceValue(func() func(claim) bool { return dependsOnSecrets(s, own) })
	return attempt(func(c claim) report.Origin { return m.judge(s, c, dependent) }, append([]*outline.Field{own}, borrowed...)...)
}

// onlyRotated reports whether s is the old side, with the new one's templates and secret paths.
func (m *masker) onlyRotated(s *side) bool {
	return s == m.old && m.samePaths && s.SameTemplates != nil && s.SameTemplates()
}

// standInRenders returns an object as a side renders it without its secrets.
// They are nil if the side cannot be rendered, or the object is not in it.
func standInRenders(from *side, object *manifest.Object) (first, second *manifest.Object) {
	if p := from.probe(); p != nil {
		first, second = p.Renders[0].Counterpart(object, from.ids), p.Renders[1].Counterpart(object, from.ids)
	}
	if first == nil || second == nil {
		return nil, nil
	}
	return first, second
}

func (m *masker) outlineOf(from *side, s subject) *outline.Field {
	first, second := standInRenders(from, s.Object)
	if first == nil {
		return nil
	}
	p, sample := from.probe(), s.see(first)
	if known := m.outlines[sample]; known != nil {
		return known
	}
	other, again := sample, sample
	if first.Text != second.Text {
		other = s.see(second)
		if repeated := p.Again().Counterpart(first, nil); repeated != nil && repeated.Text != first.Text {
			again = s.see(repeated)
		}
	}
	m.outlines[sample] = outline.Of(p.StandIns, sample, other, again)
	return m.outlines[sample]
}

// isUntouched saves parsing an object that renders the same without the secrets.
func (m *masker) isUntouched(object *manifest.Object) bool {
	s := m.sideOf(object)
	switch {
	case object.IsSecret() || m.blackout() != "":
		return false
	case !s.own[object.Base]:
		return !m.hasSecretsAsText(s) // No template makes the objects of crds/.
	case object.Live:
		return false
	}
	sameIn := func(from *side) bool {
		first, second := standInRenders(from, object)
		return first != nil && first.Text == object.Base.Text && second.Text == object.Base.Text && len(from.probe().Omitted) == 0
	}
	return m.onlyRotated(s) && sameIn(m.new) || sameIn(s)
}

// dependsOnSecrets tells the text that the chart gives only with the real secrets.
func dependsOnSecrets(s subject, own *outline.Field) func(claim) bool {
	p := s.side.probe()
	withSecrets := s.Base
	switch {
	case p == nil || !s.side.own[s.Base]:
		return func(claim) bool { return false }
	case s.side.fresh():
	case len(s.side.ByPath) == 0:
		withSecrets = nil
	case p.Real() == nil:
		return func(claim) bool { return true }
	default:
		withSecrets = p.Real().Counterpart(s.Object, s.side.ids)
	}
	found := map[string]bool{}
	if withSecrets != nil {
		w := walker{secrets: s.side.ByPath, omitted: p.Omitted, judge: func(c claim) report.Origin {
			found[c.id()] = true
			if isIdentity(s.Object, c) {
				return report.Public
			}
			return report.Derived
		}}
		w.field(s.see(withSecrets), []*outline.Field{own})
	}
	return func(c claim) bool { return found[c.id()] }
}

// foreignRows tells the public rows that a stored object has, and its chart
// does not give when it is rendered again.
func (m *masker) foreignRows(s subject) func(claim) bool {
	rendered := sync.OnceValue(func() map[string]bool {
		p := s.side.probe()
		if p == nil {
			return nil
		}
		again := p.Real().Counterpart(s.Object, s.side.ids)
		if again == nil {
			return nil
		}
		rows := map[string]bool{}
		for field := range s.see(again).All {
			for _, row := range slices.Concat(field.Above, field.Block, strings.Split(field.Value, "\n")) {
				rows[strings.TrimSpace(row)] = true
			}
		}
		return rows
	})
	return func(c claim) bool {
		return rendered() != nil && !rendered()[strings.TrimSpace(c.text)] && words.HasWord(c.text) && (m.isLiteral(c) || m.isPublicWords(s.side, c))
	}
}

// isIdentity is true of what every object has, and the heading says anyway.
func isIdentity(object *manifest.Object, c claim) bool {
	switch c.part {
	case rowPart:
		return strings.TrimSpace(c.text) == "# Source: "+object.Source
	case keyPart:
		return c.text == c.field.Key && slices.Contains([]string{"/apiVersion", "/kind", "/metadata", "/metadata/name", "/name", "/namespace"}, c.field.Path)
	default:
		return c.field.Path == "/apiVersion" && c.text == object.APIVersion || c.field.Path == "/kind" && c.text == object.Kind
	}
}

func (m *masker) judge(s subject, c claim, dependent func() func(claim) bool) report.Origin {
	switch {
	case isIdentity(s.Object, c) && !c.inHole:
		return report.Public
	case dependent()(c):
		return report.Derived
	case c.moved:
		return report.Public
	case c.inHole:
		return report.Unknown
	case !s.Live && !m.confidential() && !s.side.holdsSecrets():
		return report.Public
	case !s.Live && m.isLiteral(c):
		return report.Public
	case looksLikeCredential(c):
		return report.Unknown
	case s.Live:
		return m.judgeLive(s, c)
	case c.contradicted && c.part == valuePart && mayHoldLookup(s):
		return report.Unknown
	case m.isPublicWords(s.side, c):
		return report.Public
	}
	return report.Unknown
}

// judgeBlindly shows no value but a name, and only the keys that are public words.
func (m *masker) judgeBlindly(s subject, c claim) report.Origin {
	isName := c.field.Path == "/name" || c.field.Path == "/namespace"
	if isIdentity(s.Object, c) && (!isName || c.part == keyPart) || (isName || c.part == keyPart && c.text == c.field.Key) && m.isPublicWords(s.side, c) {
		return report.Public
	}
	return report.Unknown
}

// looksLikeCredential holds back a password that happens to be a public word,
// or that someone typed into a live object.
func looksLikeCredential(c claim) bool {
	switch c.part {
	case valuePart:
		return classify.LooksLikeCredential(c.field.Label, c.text)
	case rowPart:
		label := outline.Label(c.text)
		return classify.LooksLikeCredential(strings.Trim(label, " -#\":="), strings.Trim(c.text[len(label):], "\"', \r"))
	}
	return false
}

// mayHoldLookup is true of an object whose own template was rendered again. If
// a value then differs, a Secret that the template once read is the likely cause.
func mayHoldLookup(s subject) bool {
	p := s.side.probe()
	return p != nil && p.Exact && !s.side.fresh() && !strings.Contains(s.Source, "/charts/") && s.side.Chart().ReadsSecrets()
}
