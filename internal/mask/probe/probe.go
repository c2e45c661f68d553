// Package probe renders a snapshot with stand-ins in place of its secrets.
// What those renders share cannot have come from a secret.
//
// It may import helm, kube, plan, report, support and values.
package probe

import (
	"errors"
	"sync"

	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/plan"
	"helm-secrets-diff/internal/support/parallel"
)

// Subject is what is to be rendered.
type Subject struct {
	Values map[string]any
	// Secrets are the values to replace, by path.
	Secrets map[string]string
	// Sources are the templates of interest.
	Sources []string
	// Confidential is set if the release has, or had, any secret.
	Confidential bool
	// Enum returns the values that the chart lists beside one, if it names that one.
	Enum func(string) []string
}

// Probe holds a snapshot's renders with stand-ins.
type Probe struct {
	*StandIns
	// Exact is set when the snapshot's own chart rendered, not its successor.
	Exact   bool
	Renders [2]*Objects
	// Again repeats the first render, and Real uses the snapshot's own values.
	// Both are made on demand, and are nil if that fails.
	Again, Real func() *Objects
}

// Needless returns the probe of objects that depend on no secret: themselves.
func Needless(objects *Objects) *Probe {
	itself := func() *Objects { return objects }
	return &Probe{StandIns: &StandIns{}, Exact: true, Renders: [2]*Objects{objects, objects}, Again: itself, Real: itself}
}

// Run returns nil if no chart renders without the secrets.
func (s Subject) Run(renderers []plan.Renderer) *Probe {
	for _, r := range renderers {
		found := s.try(r, s.standIns(tokens, false))
		if found == nil && r.LooksUp {
			found = s.try(r, s.standIns(tokens, true))
		}
		if found == nil && len(s.Secrets) > 0 {
			found = s.retry(r)
		}
		if found != nil {
			return found
		}
	}
	return nil
}

func (s Subject) try(r plan.Renderer, standIns *StandIns) *Probe {
	run := func(v plan.Variation) *Objects {
		v.Sources = s.Sources
		objects, err := r.Render(v)
		if err != nil {
			return nil
		}
		return Index(objects)
	}
	family := func(i int, shift bool) *Objects {
		return run(plan.Variation{Values: standIns.values[i], Lookup: standIns.lookup(variants[i]), ShiftClock: shift && r.MayVary, Forget: i == 1 && s.Confidential})
	}
	p := &Probe{StandIns: standIns, Exact: r.Exact}
	if len(s.Secrets) == 0 && !r.MayVary && !r.LooksUp {
		p.Renders[0] = family(0, false)
		p.Renders[1] = p.Renders[0]
	} else {
		second := parallel.Start(func() (*Objects, error) { return family(1, true), nil })
		p.Renders[0] = family(0, false)
		p.Renders[1], _ = second.Wait()
	}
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
	standIns = s.standIns(tokens, false)
	for i, v := range variants {
		_, err := r.Render(plan.Variation{Values: standIns.values[i], Lookup: standIns.lookup(v), Forget: i == 1 && s.Confidential})
		failure, failed := errors.AsType[render.Error](err)
		if !failed {
			return nil, messages
		}
		messages[i] = failure.Cause.Error()
	}
	return standIns, messages
}
