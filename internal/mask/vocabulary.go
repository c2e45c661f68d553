package mask

import (
	"regexp"
	"slices"
	"strings"

	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/mask/outline"
	"helm-secrets-diff/internal/mask/words"
)

// wordsOf collects a side's public words: its release's name, its plain
// values, and its chart's text and defaults.
func (m *masker) wordsOf(s *side) words.Set {
	set, chart := words.Set{}, s.Chart()
	set.Add(s.Release.String())
	for object := range s.own {
		set.Add(object.Source + " " + object.APIVersion + " " + object.Kind)
	}
	// Where a file could not be read, any value may be one of its secrets.
	trusted := m.blackout() == ""
	set.AddValues(s.values, func(path string) bool { return trusted && s.ByPath[path] == "" })
	// After --reuse-values, a default that the user overrides was the user's too.
	set.AddValues(chart.Defaults, func(path string) bool { return s.leaves()[path] == nil })
	preRendered := m.hasSecretsAsText(s)
	for file := range chart.Texts {
		if !preRendered || file.Name == render.DefaultsName || file.Name == "Chart.yaml" {
			set.Add(string(file.Data))
		}
	}
	return set
}

// isPublicWords reports whether each word of a claim is public, and none is a
// known secret. own is the side that the text comes from.
func (m *masker) isPublicWords(own *side, c claim) bool {
	text := strings.TrimSpace(c.text)
	sets := []words.Set{words.Values()}
	// A field's name is no reason to show a value of that one word, such as "password".
	if c.part != valuePart || strings.ContainsAny(text, ". ") {
		sets = append(sets, words.Fields())
	}
	for _, s := range m.sides() {
		sets = append(sets, s.words())
	}
	// An earlier revision's chart is decoded only if its words are needed.
	if !words.Covers(text, sets...) && !words.Covers(text, append(sets, own.words())...) {
		return false
	}
	if c.part == keyPart {
		return !m.known.pieces().HasWhole(text)
	}
	return !saysTooLittle(c) && !m.known.pieces().HasPiece(text)
}

// saysTooLittle is true of a value without a real word. Every chart has single
// letters, small numbers and punctuation, so they prove nothing, and may be a
// secret's start or its length. Kubernetes' own counts and ports are let through.
func saysTooLittle(c claim) bool {
	const digits, smallNumber = "0123456789", 3
	value := strings.TrimSpace(c.text)
	if c.part == rowPart {
		value = strings.Trim(c.text[len(outline.Label(c.text)):], "\"', \r")
	}
	switch {
	case value == "" || words.HasWord(value):
		return false
	case strings.Trim(value, digits) == "":
		isCount := c.part == valuePart && c.field.Key != "value" && c.field.Key != "" && c.field.Text == value && words.Covers(c.field.Key, words.Fields())
		return len(value) <= smallNumber && !isCount
	default:
		return !wordless.MatchString(value)
	}
}

// wordless is a version, a quantity, a flag, or the brackets of a structure.
var wordless = regexp.MustCompile(`^(v?\d+([.:/]\d+)+|[a-z]\d+|\d+[%smhdkKMG]|-{1,2}\w|[{}\[\]();*/.-]{1,3})$`)

func (m *masker) literalsOf(s *side) map[string]bool {
	literals := map[string]bool{}
	if m.hasSecretsAsText(s) {
		return literals
	}
	for file := range s.Chart().Texts {
		if file.Name == render.DefaultsName {
			continue
		}
		for text := range strings.Lines(string(file.Data)) {
			literals[strings.Trim(text, "- \t\r\n")] = true
		}
	}
	return literals
}

// isLiteral reports whether a chart has the claim's whole line as it stands.
// That holds even if a secret shares some of its words.
func (m *masker) isLiteral(c claim) bool {
	text := c.text
	if c.part == valuePart {
		text = c.field.Head + c.field.Text
	}
	text = strings.Trim(text, "- \t\r")
	// A lone word may be a line of the chart by chance.
	return c.part != keyPart && strings.Contains(text, " ") && slices.ContainsFunc(m.sides(), func(s *side) bool { return s.literals()[text] })
}
