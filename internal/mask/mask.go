// Package mask turns objects and errors into text that is fit to print.
//
// Searching for secrets would miss hashes and other transforms, so it finds
// what depends on a secret by rendering without it, twice. Text that both
// renders share is public, and what is shown for the rest is made from those
// renders, never from the real one. A search is only the backstop. Where the
// origin of text cannot be found out, less is shown, never more.
package mask

import (
	"maps"
	"slices"
	"strings"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/support/sanitize"
	"helm-secrets-diff/internal/values"
	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// Mode says whether secrets are masked.
type Mode int

// The modes.
const (
	Masked Mode = iota
	Shown
	// Decoded also decodes the payloads of Secrets.
	Decoded
)

// Input is everything that one comparison knows.
type Input struct {
	Mode    Mode
	Options diff.Options
	Known
	// Old is nil for a first install, and New for a drift check.
	Old, New *Side
	// LookedUp are the values of the Secrets that templates read.
	LookedUp []string
	// Attempts are the failed revisions after Old, which may have left their
	// secrets in live objects.
	Attempts []Side
}

// Masker masks one comparison. It is not safe for concurrent use.
type Masker struct {
	Input
	old, new  *side
	blind     bool
	samePaths bool
	search    *searcher
	knownKeys map[string]bool
	// shown holds each changed object's masked text, and whether any of it is hidden.
	shown   map[*manifest.Object]string
	touched map[*manifest.Object]bool

	sawVolatile, unrendered bool
}

// New decides what is secret. It renders nothing yet.
func New(in Input) *Masker {
	c := newClassifier(in.Known)
	m := &Masker{
		Input: in, blind: c.blind, search: newSearcher(),
		shown: map[*manifest.Object]string{}, touched: map[*manifest.Object]bool{},
	}
	if in.Old != nil {
		m.old = newSide(*in.Old, c)
	}
	if in.New != nil {
		m.new = newSide(*in.New, c)
	}
	if m.blind && m.old != nil && m.new != nil {
		shareSecrets(m.old, m.new)
		shareSecrets(m.new, m.old)
	}
	m.samePaths = samePaths(m.old, m.new)
	if in.Mode == Masked {
		m.fillSearch()
		m.addAttempts(c)
	}
	return m
}

// shareSecrets makes a path that is secret in one revision secret in the other.
func shareSecrets(from, to *side) {
	for path, leaf := range keypath.Leaves(to.Values) {
		if value := tree.Text(leaf); from.secrets[path] != "" && to.secrets[path] == "" && value != "" {
			to.secrets[path], to.presumed[path] = value, true
		}
	}
}

func (m *Masker) sides() []*side {
	return slices.DeleteFunc([]*side{m.new, m.old}, func(s *side) bool { return s == nil })
}

func (m *Masker) inChart(text string) bool {
	for _, s := range m.sides() {
		if slices.ContainsFunc(s.renderers(), func(r Renderer) bool { return r.InChart(text) }) {
			return true
		}
	}
	return false
}

func (m *Masker) fillSearch() {
	inChart := map[string]bool{}
	isChartText := func(text string) bool {
		if _, known := inChart[text]; !known {
			inChart[text] = m.inChart(text)
		}
		return inChart[text]
	}
	// A password of "postgres" must not blank the image's name, and so betray itself.
	isChartWord := func(text string) bool { return wordLike.MatchString(text) && isChartText(text) }

	var decrypted []values.Secret
	if m.Supplied != nil {
		decrypted = slices.Clone(m.Supplied.Secrets)
		slices.SortStableFunc(decrypted, func(a, b values.Secret) int { return strings.Compare(a.Path, b.Path) })
	}
	for _, file := range slices.Concat(m.Named, m.Decrypted) {
		decrypted = append(decrypted, file.Secrets...)
	}
	for _, s := range decrypted {
		m.search.add(s.Text, part{secret, s.Path}, isChartWord)
	}
	names := map[string]bool{}
	payloads := slices.Sorted(slices.Values(m.LookedUp))
	for _, s := range m.sides() {
		for _, path := range slices.Sorted(maps.Keys(s.secrets)) {
			harmless := isChartWord
			if s.presumed[path] && !isCredential(keypath.LastKey(path)) {
				harmless = isChartText
			}
			m.search.add(s.secrets[path], part{secret, path}, harmless)
		}
		for id := range s.ids {
			names[id.Name], names[id.Namespace] = true, true
		}
		payloads = append(payloads, s.payloads.values...)
	}
	for _, value := range payloads {
		// Secrets often hold the name of a Service beside the password.
		m.search.add(value, part{kind: payload}, func(text string) bool { return names[text] || isChartWord(text) })
	}
}

func (m *Masker) addAttempts(c *classifier) {
	for _, attempt := range m.Attempts {
		s, deployed := newSide(attempt, c), keypath.Leaves(m.Old.Values)
		leaves := keypath.Leaves(attempt.Values)
		for _, path := range slices.Sorted(maps.Keys(leaves)) {
			// Without files, any string that the attempt brought may be secret.
			if value, isString := leaves[path].(string); s.secrets[path] != "" || m.blind && isString && deployed[path] != value {
				m.search.add(tree.Text(leaves[path]), part{secret, path}, m.inChart)
			}
		}
		for _, value := range s.payloads.values {
			m.search.add(value, part{kind: payload}, m.inChart)
		}
	}
}

// isKnownKey reports whether a key is the chart's or the user's, not a secret's.
func (m *Masker) isKnownKey(key string) bool {
	if m.knownKeys == nil {
		m.knownKeys = map[string]bool{}
		for _, s := range m.sides() {
			for path := range keypath.Leaves(s.Values) {
				for step := range strings.SplitSeq(keypath.Shape(path), ".") {
					m.knownKeys[strings.TrimRight(step, "[]")] = true
				}
			}
		}
	}
	if _, seen := m.knownKeys[key]; !seen {
		m.knownKeys[key] = m.inChart(key)
	}
	return m.knownKeys[key]
}

// blackout returns why no value may be shown, or nothing.
func (m *Masker) blackout() string {
	for _, file := range m.Decrypted {
		if file.Locked {
			return "helmfile decrypted " + file.Name + ", but it cannot be decrypted again to learn what is secret"
		}
	}
	for _, file := range m.Named {
		if file.Locked && len(file.Paths) == 0 {
			return file.Name + " cannot be decrypted, and its keys are encrypted too"
		}
	}
	for _, s := range m.sides() {
		if s.Fresh && s.needsProbe() && s.probe() == nil {
			return "the chart does not render with stand-ins for its secrets, so what depends on them is unknown"
		}
	}
	return ""
}

// changed reports whether the secret at path differs between the sides.
func (m *Masker) changed(path string) bool {
	return m.old != nil && m.new != nil && m.old.secrets[path] != m.new.secrets[path]
}

// ChangedSecrets lists the values paths of the secrets that changed.
func (m *Masker) ChangedSecrets() []Text {
	var paths []string
	for _, s := range m.sides() {
		for path := range s.secrets {
			if m.changed(path) || m.old == nil {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	var changed []Text
	for _, path := range slices.Compact(paths) {
		changed = append(changed, Text{sanitize.Inert(path)})
	}
	return changed
}
