package mask

import (
	"maps"
	"slices"
	"strings"

	"helm-secrets-diff/internal/mask/classify"
	"helm-secrets-diff/internal/mask/scan"
	"helm-secrets-diff/internal/mask/words"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/values"
	"helm-secrets-diff/internal/values/keypath"
)

// backstop holds the text of every known secret.
type backstop struct {
	*scan.Scanner
	texts []string
	// indexed is texts, made searchable when that is first needed.
	indexed *words.Secrets
}

// pieces finds the secrets among public words.
func (b *backstop) pieces() words.Secrets {
	if b.indexed == nil {
		b.indexed = new(words.NewSecrets(b.texts))
	}
	return *b.indexed
}

func (b *backstop) add(text string, as report.Span, harmless func(string) bool) {
	b.Add(text, as, harmless)
	b.texts, b.indexed = append(b.texts, text), nil
}

// inChart reports whether a chart's own text holds a string.
func (m *masker) inChart(text string) bool {
	known, asked := m.chartTexts[text]
	if !asked {
		known = slices.ContainsFunc(m.sides(), func(s *side) bool { return !m.hasSecretsAsText(s) && s.Chart().Contains(text) })
		m.chartTexts[text] = known
	}
	return known
}

// isChartWord keeps a password of "postgres" from blanking the image's name,
// and so betraying itself.
func (m *masker) isChartWord(text string) bool {
	return classify.WordLike.MatchString(text) && m.inChart(text)
}

func (m *masker) learnSecrets() {
	var marks []values.Mark
	if supplied := m.evidence.Supplied; supplied != nil {
		marks = slices.SortedStableFunc(slices.Values(supplied.Marks), func(a, b values.Mark) int { return strings.Compare(a.Path, b.Path) })
	}
	var unnamed []string
	for _, file := range m.files() {
		marks, unnamed = append(marks, file.Marks...), append(unnamed, classify.Literals(file.Template)...)
	}
	for _, mark := range marks {
		m.known.add(mark.Text, report.Span{Origin: report.Secret, Text: mark.Path}, m.isChartWord)
	}
	for _, s := range m.sides() {
		m.learnValues(s)
	}
	for _, text := range slices.Concat(unnamed, slices.Sorted(slices.Values(m.plan.After.LookedUp))) {
		// A chart mostly looks up its own Secrets.
		if m.old == nil || !m.old.hasPayload(text) {
			m.known.add(text, report.Span{Origin: report.Payload}, m.isPublicPayload)
		}
	}
	for _, s := range m.sides() {
		m.learnPayloads(s)
	}
}

func (m *masker) learnValues(s *side) {
	for _, path := range slices.Sorted(maps.Keys(s.ByPath)) {
		text, as := s.ByPath[path], report.Span{Origin: report.Secret, Text: path}
		switch {
		case !s.Presumed[path] || classify.IsCredential(keypath.LastKey(path)):
			m.known.add(text, as, m.isChartWord)
		case len(text) < scan.Shortest:
			// A mere guess at a short word must not blank it everywhere.
			m.known.Add(text, as, m.inChart)
		default:
			m.known.add(text, as, m.inChart)
		}
	}
}

// learnPayloads leaves them out of the pieces: most are configuration files,
// and whatever is secret in them came from the values or a lookup.
func (m *masker) learnPayloads(s *side) {
	for _, payload := range s.Payloads {
		m.known.Add(payload, report.Span{Origin: report.Payload}, m.isPublicPayload)
	}
}

// isPublicPayload knows that Secrets often hold the name of a Service beside the password.
func (m *masker) isPublicPayload(text string) bool {
	return m.isChartWord(text) || slices.ContainsFunc(m.sides(), func(s *side) bool { return s.names[text] || slices.Contains(s.Shown, text) })
}

// outside masks text that a server or another program wrote.
func (m *masker) outside(message string) string {
	if m.Mode != Masked {
		return message
	}
	words := strings.Split(m.known.Scrub(report.Plain(message)).String(), " ")
	for i, word := range words {
		if m.known.HasShort(word) {
			words[i] = "<hidden>"
		}
	}
	return strings.Join(words, " ")
}
