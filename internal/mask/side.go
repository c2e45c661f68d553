package mask

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/support/parallel"
	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// Side is one of the two things compared.
type Side struct {
	// Objects are all that the side's manifest holds.
	Objects []*manifest.Object
	// Values are the user values that Objects were rendered with.
	Values map[string]any
	// Fresh is set when Objects were rendered in this run.
	Fresh bool
	// SameTemplates, on the old side, reports whether the new chart has all of its templates.
	SameTemplates func() bool
	// Renderers loads the charts that may reproduce Objects, the likeliest first.
	Renderers func() []Renderer
}

// Renderer renders a side again with other values.
type Renderer struct {
	Render func(Probe) ([]*manifest.Object, error)
	// MayVary is set when renders can differ by chance or with the time, and
	// LooksUp when they can read Secrets.
	MayVary, LooksUp bool
	// Inherited are default values that may hold secrets: after
	// --reuse-values, Helm stores the user's values as the chart's.
	Inherited map[string]any
	// InChart reports whether the chart's own text holds a string.
	InChart func(string) bool
}

// Probe is one such render.
type Probe struct {
	Values map[string]any
	// Sources are the templates of interest. Without any, the whole chart is
	// rendered and checked, as for the real values.
	Sources    []string
	ShiftClock bool
	// Lookup, if set, replaces each value of a looked-up Secret.
	Lookup func(string) string
}

type side struct {
	Side
	own      map[*manifest.Object]bool
	ids      map[manifest.ID]bool
	secrets  map[string]string
	presumed map[string]bool
	payloads *payloadSet
	// sources is set before the first render.
	sources []string

	renderers func() []Renderer
	probe     func() *probe
	// found is the probe, once it has been made.
	found *probe
}

func newSide(given Side, c *classifier) *side {
	s := &side{
		Side: given, payloads: payloadsOf(given.Objects),
		own: map[*manifest.Object]bool{}, ids: map[manifest.ID]bool{}, secrets: map[string]string{}, presumed: map[string]bool{},
	}
	for _, object := range given.Objects {
		s.own[object], s.ids[object.ID] = true, true
	}
	all := newStored(given.Values, s.payloads)
	for path, leaf := range all.leaves {
		if how := c.classify(all, path); how != notSecret {
			s.secrets[path], s.presumed[path] = tree.Text(leaf), how == presumed
		}
	}
	s.renderers = sync.OnceValue(func() []Renderer {
		if given.Renderers == nil {
			return nil
		}
		return given.Renderers()
	})
	s.probe = sync.OnceValue(s.findProbe)
	return s
}

// needsProbe is false when nothing in the side's text can be confidential.
func (s *side) needsProbe() bool {
	return len(s.secrets) > 0 || slices.ContainsFunc(s.renderers(), func(r Renderer) bool { return r.MayVary || r.LooksUp })
}

// probe holds a side's renders with stand-ins.
type probe struct {
	*standIns
	renders [2]*rendered
	// again repeats the first render; real uses the side's own values. Both
	// are made on demand, and are nil if that fails.
	again, real func() *rendered
}

func (s *side) standIns(p plan) *standIns {
	return newStandIns(p, s.Values, s.secrets, slices.Sorted(maps.Keys(s.secrets)))
}

// findProbe returns nil if no chart renders under any plan.
func (s *side) findProbe() *probe {
	for _, r := range s.renderers() {
		var failed []*standIns
		for _, p := range plans {
			next := s.standIns(p)
			repeats := func(earlier *standIns) bool {
				return (!r.LooksUp || earlier.keepPEM == p.keepPEM) && reflect.DeepEqual(earlier.values, next.values)
			}
			if slices.ContainsFunc(failed, repeats) || s.wouldInherit(r, next.omitted) {
				continue
			}
			if s.found = s.try(r, next); s.found != nil {
				return s.found
			}
			failed = append(failed, next)
		}
	}
	return nil
}

// wouldInherit reports whether leaving secrets out would bring them back as defaults.
func (s *side) wouldInherit(r Renderer, omitted []string) bool {
	if len(omitted) == 0 {
		return false
	}
	defaults := keypath.Leaves(r.Inherited)
	return slices.ContainsFunc(omitted, func(path string) bool { return tree.Text(defaults[path]) == s.secrets[path] })
}

func (s *side) try(r Renderer, standIns *standIns) *probe {
	render := func(request Probe) *rendered {
		request.Sources = s.sources
		objects, err := r.Render(request)
		if err != nil {
			return nil
		}
		return newRendered(objects)
	}
	variant := func(i int, shift bool) *rendered {
		return render(Probe{Values: standIns.values[i], Lookup: standIns.lookup(variants[i]), ShiftClock: shift && r.MayVary})
	}
	second := parallel.Start(func() (*rendered, error) { return variant(1, true), nil })
	p := &probe{standIns: standIns}
	p.renders[0] = variant(0, false)
	if p.renders[1], _ = second.Wait(); p.renders[0] == nil || p.renders[1] == nil {
		return nil
	}
	p.again = sync.OnceValue(func() *rendered {
		if !r.MayVary {
			return nil
		}
		return variant(0, true)
	})
	p.real = sync.OnceValue(func() *rendered { return render(Probe{Values: s.Values}) })
	return p
}

// rendered indexes the objects of one render.
type rendered struct {
	byID    map[manifest.ID][]*manifest.Object
	byPlace map[place]*manifest.Object
}

type place struct {
	source, kind string
	position     int
}

func placeOf(o *manifest.Object) place { return place{o.Source, o.Kind, o.Position} }

func newRendered(objects []*manifest.Object) *rendered {
	r := &rendered{byID: map[manifest.ID][]*manifest.Object{}, byPlace: map[place]*manifest.Object{}}
	for _, o := range objects {
		r.byID[o.ID], r.byPlace[placeOf(o)] = append(r.byID[o.ID], o), o
	}
	return r
}

// counterpart finds object in another render: by identity or, when its name
// depends on a secret or on chance, by its place. ids are the real identities.
func (r *rendered) counterpart(object *manifest.Object, ids map[manifest.ID]bool) *manifest.Object {
	if r == nil {
		return nil
	}
	inPlace := r.byPlace[placeOf(object)]
	if inPlace != nil && inPlace.ID == object.ID {
		return inPlace
	}
	if same := r.byID[object.ID]; len(same) > 0 {
		return same[min(object.Repeat, len(same)-1)]
	}
	if inPlace != nil && !ids[inPlace.ID] {
		return inPlace
	}
	return nil
}

// want notes that the probes must include an object's template.
func (s *side) want(object *manifest.Object) {
	if at, found := slices.BinarySearch(s.sources, object.Source); !found {
		s.sources = slices.Insert(s.sources, at, object.Source)
	}
}
