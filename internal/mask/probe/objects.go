package probe

import "helm-secrets-diff/internal/kube/manifest"

// Objects indexes the objects of one render.
type Objects struct {
	byID    map[manifest.ID][]*manifest.Object
	byPlace map[place]*manifest.Object
}

type place struct {
	source, kind string
	position     int
}

func placeOf(o *manifest.Object) place { return place{o.Source, o.Kind, o.Position} }

// Index makes objects easy to find.
func Index(objects []*manifest.Object) *Objects {
	r := &Objects{byID: map[manifest.ID][]*manifest.Object{}, byPlace: map[place]*manifest.Object{}}
	for _, o := range objects {
		r.byID[o.ID], r.byPlace[placeOf(o)] = append(r.byID[o.ID], o), o
	}
	return r
}

// Counterpart finds object in another render: by identity or, when its name
// depends on a secret or on chance, by its place. ids are the real identities.
func (r *Objects) Counterpart(object *manifest.Object, ids map[manifest.ID]bool) *manifest.Object {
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
