package probe

import (
	"maps"
	"slices"

	"helm-secrets-diff/internal/plan"
	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// A chart may reject a stand-in: it checks an enum, a length or a certificate.
// Only the secrets that it is fussy about get a weaker one.

// maxTrials bounds the renders that are spent on finding those secrets.
const maxTrials = 40

func tokens(string) treatment { return treatment{method: token} }

// trials renders with some secrets treated and the rest real. Only whether
// that works is kept.
type trials struct {
	Subject
	renderer plan.Renderer
	// inherited are the defaults that an omitted secret would fall back to.
	inherited map[string]any
	left      int
	treatment map[string]treatment
}

func (s Subject) retry(r plan.Renderer) *Probe {
	t := &trials{Subject: s, renderer: r, inherited: keypath.Leaves(r.Inherited), left: maxTrials, treatment: map[string]treatment{}}
	// An enum's value is in the chart's text, which mostly saves the search.
	var suspects, others []string
	for _, path := range slices.Sorted(maps.Keys(s.Secrets)) {
		if len(s.Enum(s.Secrets[path])) > 0 {
			suspects = append(suspects, path)
		} else {
			others = append(others, path)
		}
	}
	// If the real values fail too, no search can help.
	if len(suspects) == 0 && !t.renders(nil, treatment{method: omitted}) || !t.settle(suspects) {
		return nil
	}
	final := func() *Probe {
		return s.try(r, s.standIns(func(path string) treatment { return t.treatment[path] }, true))
	}
	if len(t.treatment) > 0 {
		if found := final(); found != nil {
			return found
		}
	}
	if !t.settle(others) {
		return nil
	}
	return final()
}

// settle finds a treatment for each of paths, by halving those that tokens fail for.
func (t *trials) settle(paths []string) bool {
	if len(paths) == 0 || t.renders(paths, treatment{method: token}) {
		return true
	}
	if half := len(paths) / 2; half > 0 && t.left > 0 {
		return t.settle(paths[:half]) && t.settle(paths[half:])
	}
	for _, how := range append(t.choose(paths), treatment{method: reshaped}, treatment{method: omitted}) {
		// After --reuse-values, leaving a secret out brings it back as a default.
		comesBack := func(path string) bool {
			return how.method == omitted && tree.Text(t.inherited[path]) == t.Secrets[path]
		}
		if how.method == chosen || !slices.ContainsFunc(paths, comesBack) && t.renders(paths, how) {
			for _, path := range paths {
				t.treatment[path] = how
			}
			return true
		}
	}
	return false
}

// choose finds the first two members of a single secret's enum that the chart
// takes. Which they are does not depend on the secret, and one may be the secret itself.
func (t *trials) choose(paths []string) []treatment {
	var taken []string
	for _, member := range t.Enum(t.Secrets[paths[0]]) {
		if len(paths) > 1 || t.left <= 0 {
			break
		}
		if t.renders(paths, treatment{chosen, [2]string{member, member}}) {
			taken = append(taken, member)
		}
		if len(taken) == 2 {
			return []treatment{{chosen, [2]string(taken)}}
		}
	}
	return nil
}

func (t *trials) renders(paths []string, how treatment) bool {
	t.left--
	standIns := t.standIns(func(path string) treatment {
		if _, treated := slices.BinarySearch(paths, path); treated {
			return how
		}
		return treatment{method: untouched}
	}, true)
	if how.method == omitted || how.method == chosen && how.choices[0] == how.choices[1] {
		// The families are the same, so one render tells.
		_, err := t.renderer.Render(plan.Variation{Values: standIns.values[0], Sources: t.Sources})
		return err == nil
	}
	return t.try(t.renderer, standIns) != nil
}
