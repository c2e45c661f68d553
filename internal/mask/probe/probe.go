// Package probe renders a snapshot with stand-ins in place of its secrets.
// What those renders share cannot have come from a secret.
//
// It may import helm, kube, plan, report, support and values.
package probe

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"

	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan"
	"helm-secrets-diff/internal/support/parallel"
	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// Subject is what is to be rendered.
type Subject struct {
	Values map[string]any
	// Secrets are the values to replace, by path.
	Secrets map[string]string
	// Sources are the templates of interest.
	Sources []string
	// CRDs count as part of every render.
	CRDs []*manifest.Object
}

// Probe holds a snapshot's renders with stand-ins.
type Probe struct {
	*StandIns
	Renders [2]*Objects
	// Again repeats the first render, and Real uses the snapshot's own values.
	// Both are made on demand, and are nil if that fails.
	Again, Real func() *Objects
}

func (s Subject) standIns(how strategy) *StandIns {
	return newStandIns(how, s.Values, s.Secrets, slices.Sorted(maps.Keys(s.Secrets)))
}

// Run returns nil if no chart renders under any strategy.
func (s Subject) Run(renderers []plan.Renderer) *Probe {
	for _, r := range renderers {
		var failed []*StandIns
		for _, how := range strategies {
			next := s.standIns(how)
			repeats := func(earlier *StandIns) bool {
				return (!r.LooksUp || earlier.keepPEM == how.keepPEM) && reflect.DeepEqual(earlier.values, next.values)
			}
			if slices.ContainsFunc(failed, repeats) || s.wouldInherit(r, next.Omitted) {
				continue
			}
			if found := s.try(r, next); found != nil {
				return found
			}
			failed = append(failed, next)
		}
	}
	return nil
}

// wouldInherit reports whether leaving secrets out would bring them back as defaults.
func (s Subject) wouldInherit(r plan.Renderer, omitted []string) bool {
	if len(omitted) == 0 {
		return false
	}
	defaults := keypath.Leaves(r.Inherited)
	return slices.ContainsFunc(omitted, func(path string) bool { return tree.Text(defaults[path]) == s.Secrets[path] })
}

func (s Subject) try(r plan.Renderer, standIns *StandIns) *Probe {
	run := func(v plan.Variation) *Objects {
		v.Sources = s.Sources
		objects, err := r.Render(v)
		if err != nil {
			return nil
		}
		return index(slices.Concat(objects, s.CRDs))
	}
	family := func(i int, shift bool) *Objects {
		return run(plan.Variation{Values: standIns.values[i], Lookup: standIns.lookup(variants[i]), ShiftClock: shift && r.MayVary})
	}
	second := parallel.Start(func() (*Objects, error) { return family(1, true), nil })
	p := &Probe{StandIns: standIns}
	p.Renders[0] = family(0, false)
	p.Renders[1], _ = second.Wait()
	if p.Renders[0] == nil || p.Renders[1] == nil {
		return nil
	}
	p.Again = sync.OnceValue(func() *Objects {
		if !r.MayVary {
			return nil
		}
		return family(0, true)
	})
	p.Real = sync.OnceValue(func() *Objects { return run(plan.Variation{Values: s.Values}) })
	return p
}

// Errors returns the messages with which the chart fails under both families
// of stand-ins. standIns is nil if either renders.
func (s Subject) Errors(r plan.Renderer) (standIns *StandIns, messages [2]string) {
	standIns = s.standIns(strategies[0])
	for i, v := range variants {
		_, err := r.Render(plan.Variation{Values: standIns.values[i], Lookup: standIns.lookup(v)})
		failure, failed := errors.AsType[render.Error](err)
		if !failed {
			return nil, messages
		}
		messages[i] = failure.Cause.Error()
	}
	return standIns, messages
}
