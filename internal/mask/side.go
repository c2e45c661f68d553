package mask

import (
	"slices"
	"sync"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask/classify"
	"helm-secrets-diff/internal/mask/probe"
	"helm-secrets-diff/internal/plan"
)

// side is a snapshot with what masking has learnt of it.
type side struct {
	*plan.Snapshot
	classify.Secrets
	own map[*manifest.Object]bool
	ids map[manifest.ID]bool
	// sources is set before the first render.
	sources []string

	probe func() *probe.Probe
	// found is the probe, once it has been made.
	found *probe.Probe
}

func newSide(snapshot *plan.Snapshot, c *classify.Classifier) *side {
	// If the objects do not parse, that is the error being masked.
	objects, _ := snapshot.Objects()
	s := &side{Snapshot: snapshot, Secrets: c.Secrets(snapshot.Values, objects), own: map[*manifest.Object]bool{}, ids: map[manifest.ID]bool{}}
	for _, object := range objects {
		s.own[object], s.ids[object.ID] = true, true
	}
	s.probe = sync.OnceValue(func() *probe.Probe {
		s.found = s.subject().Run(s.renderers())
		return s.found
	})
	return s
}

func (s *side) subject() probe.Subject {
	return probe.Subject{Values: s.Values, Secrets: s.ByPath, Sources: s.sources, CRDs: s.CRDs}
}

func (s *side) renderers() []plan.Renderer {
	if s.Renderers == nil {
		return nil
	}
	return s.Renderers()
}

func (s *side) fresh() bool { return s.Source == plan.Rendered }

// needsProbe is false when nothing in the side's text can be confidential.
func (s *side) needsProbe() bool {
	return len(s.ByPath) > 0 || slices.ContainsFunc(s.renderers(), func(r plan.Renderer) bool { return r.MayVary || r.LooksUp })
}

// want notes that the probes must include an object's template.
func (s *side) want(object *manifest.Object) {
	if at, found := slices.BinarySearch(s.sources, object.Source); !found {
		s.sources = slices.Insert(s.sources, at, object.Source)
	}
}
