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

func all(how treatment) func(string) treatment { return func(string) treatment { return how } }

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
		if s.InChart(s.Secrets[path]) {
			suspects = append(suspects, path)
		} else {
			others = append(others, path)
		}
	}
	// If the real values fail too, no search can help.
	if len(suspects) == 0 && !t.renders(nil, omitted) || !t.settle(suspects) {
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
	if len(paths) == 0 || t.renders(paths, token) {
		return true
	}
	if half := len(paths) / 2; half > 0 && t.left > 0 {
		return t.settle(paths[:half]) && t.settle(paths[half:])
	}
	for _, how := range []treatment{reshaped, omitted} {
		// After --reuse-values, leaving a secret out brings it back as a default.
		comesBack := func(path string) bool { return how == omitted && tree.Text(t.inherited[path]) == t.Secrets[path] }
		if !slices.ContainsFunc(paths, comesBack) && t.renders(paths, how) {
			for _, path := range paths {
				t.treatment[path] = how
			}
			return true
		}
	}
	return false
}

func (t *trials) renders(paths []string, how treatment) bool {
	t.left--
	standIns := t.standIns(func(path string) treatment {
		if _, treated := slices.BinarySearch(paths, path); treated {
			return how
		}
		return untouched
	}, true)
	if how == omitted {
		// The families are the same, so one render tells.
		_, err := t.renderer.Render(plan.Variation{Values: standIns.values[0], Sources: t.Sources})
		return err == nil
	}
	return t.try(t.renderer, standIns) != nil
}
