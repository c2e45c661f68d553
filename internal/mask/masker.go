package mask

import (
	"maps"
	"slices"
	"strings"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask/classify"
	"helm-secrets-diff/internal/mask/scan"
	"helm-secrets-diff/internal/plan"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/support/sanitize"
	"helm-secrets-diff/internal/values"
	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// masker masks one plan. It is not safe for concurrent use.
type masker struct {
	Mode Mode
	classify.Evidence
	plan *plan.Plan
	// old is nil for a first install, and new for a drift check.
	old, new *side
	// blind is set for the commands that take no values.
	blind     bool
	samePaths bool
	search    *scan.Scanner
	knownKeys map[string]bool
	// shown holds each changed object's masked text, and touched whether any of it is hidden.
	shown   map[*manifest.Object]string
	touched map[*manifest.Object]bool

	sawVolatile, unrendered bool
}

// newMasker decides what is secret. It renders nothing yet.
func newMasker(p *plan.Plan, policy Policy) (*masker, error) {
	evidence, err := policy.evidence(p)
	if err != nil {
		return nil, err
	}
	c := classify.New(evidence)
	m := &masker{
		Mode: policy.Mode, Evidence: evidence, plan: p, blind: p.Supplied == nil, search: scan.New(),
		shown: map[*manifest.Object]string{}, touched: map[*manifest.Object]bool{},
	}
	switch {
	case p.Before == nil:
		m.new = newSide(p.After, c)
	case p.Before.Source == plan.Live:
		// Live objects were made from the stored revision's values.
		m.old = newSide(p.After, c)
	default:
		m.old, m.new = newSide(p.Before, c), newSide(p.After, c)
	}
	if m.blind && m.old != nil && m.new != nil {
		shareSecrets(m.old, m.new)
		shareSecrets(m.new, m.old)
	}
	m.samePaths = samePaths(m.old, m.new)
	if m.Mode == Masked {
		m.fillSearch()
		m.addAttempts(c)
	}
	return m, nil
}

// shareSecrets makes a path that is secret in one revision secret in the other.
func shareSecrets(from, to *side) {
	for path, leaf := range keypath.Leaves(to.Values) {
		if value := tree.Text(leaf); from.ByPath[path] != "" && to.ByPath[path] == "" && value != "" {
			to.ByPath[path], to.Presumed[path] = value, true
		}
	}
}

func (m *masker) sides() []*side {
	return slices.DeleteFunc([]*side{m.new, m.old}, func(s *side) bool { return s == nil })
}

func (m *masker) inChart(text string) bool {
	for _, s := range m.sides() {
		if slices.ContainsFunc(s.renderers(), func(r plan.Renderer) bool { return r.InChart(text) }) {
			return true
		}
	}
	return false
}

func (m *masker) fillSearch() {
	inChart := map[string]bool{}
	isChartText := func(text string) bool {
		if _, known := inChart[text]; !known {
			inChart[text] = m.inChart(text)
		}
		return inChart[text]
	}
	// A password of "postgres" must not blank the image's name, and so betray itself.
	isChartWord := func(text string) bool { return classify.WordLike.MatchString(text) && isChartText(text) }

	var decrypted []values.Mark
	if m.Supplied != nil {
		decrypted = slices.Clone(m.Supplied.Marks)
		slices.SortStableFunc(decrypted, func(a, b values.Mark) int { return strings.Compare(a.Path, b.Path) })
	}
	for _, file := range slices.Concat(m.Named, m.Decrypted) {
		decrypted = append(decrypted, file.Marks...)
	}
	for _, s := range decrypted {
		m.search.Add(s.Text, report.Span{Origin: report.Secret, Text: s.Path}, isChartWord)
	}
	names := map[string]bool{}
	payloads := slices.Sorted(slices.Values(m.plan.After.LookedUp))
	for _, s := range m.sides() {
		for _, path := range slices.Sorted(maps.Keys(s.ByPath)) {
			harmless := isChartWord
			if s.Presumed[path] && !classify.IsCredential(keypath.LastKey(path)) {
				harmless = isChartText
			}
			m.search.Add(s.ByPath[path], report.Span{Origin: report.Secret, Text: path}, harmless)
		}
		for id := range s.ids {
			names[id.Name], names[id.Namespace] = true, true
		}
		payloads = append(payloads, s.Payloads...)
	}
	for _, value := range payloads {
		// Secrets often hold the name of a Service beside the password.
		m.search.Add(value, report.Span{Origin: report.Payload}, func(text string) bool { return names[text] || isChartWord(text) })
	}
}

func (m *masker) addAttempts(c *classify.Classifier) {
	for _, attempt := range m.plan.Attempts {
		s, deployed := newSide(attempt, c), keypath.Leaves(m.old.Values)
		leaves := keypath.Leaves(attempt.Values)
		for _, path := range slices.Sorted(maps.Keys(leaves)) {
			// Without files, any string that the attempt brought may be secret.
			if value, isString := leaves[path].(string); s.ByPath[path] != "" || m.blind && isString && deployed[path] != value {
				m.search.Add(tree.Text(leaves[path]), report.Span{Origin: report.Secret, Text: path}, m.inChart)
			}
		}
		for _, value := range s.Payloads {
			m.search.Add(value, report.Span{Origin: report.Payload}, m.inChart)
		}
	}
}

// isKnownKey reports whether a key is the chart's or the user's, not a secret's.
func (m *masker) isKnownKey(key string) bool {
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
func (m *masker) blackout() string {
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
		if s.fresh() && s.needsProbe() && s.probe() == nil {
			return "the chart does not render with stand-ins for its secrets, so what depends on them is unknown"
		}
	}
	return ""
}

// changed reports whether the secret at path differs between the sides.
func (m *masker) changed(path string) bool {
	return m.old != nil && m.new != nil && m.old.ByPath[path] != m.new.ByPath[path]
}

// changedSecrets lists the values paths of the secrets that changed.
func (m *masker) changedSecrets() []string {
	var paths []string
	for _, s := range m.sides() {
		for path := range s.ByPath {
			if m.changed(path) || m.old == nil {
				paths = append(paths, sanitize.Inert(path))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
