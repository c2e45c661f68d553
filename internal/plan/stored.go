package plan

import (
	"context"
	"slices"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
)

// Latest stands for a release's newest revision, and Previous for the one before.
const (
	Latest   = -1
	Previous = 0
)

// Revisions compares two revisions of one release.
func (r *Runner) Revisions(ctx context.Context, view View, name releases.Name, from, to int) (mask.Comparison, error) {
	history, err := r.history(ctx, name)
	if err != nil {
		return mask.Comparison{}, err
	}
	var records [2]*releases.Record
	for i, revision := range []int{from, to} {
		if last, _ := history.Last(); revision == Latest {
			revision = last
		} else if revision == Previous {
			revision = last - 1
		}
		if records[i], err = history.Get(ctx, revision); err != nil {
			return mask.Comparison{}, err
		}
	}
	return r.compareStored(ctx, view, records, false)
}

// Releases compares the latest revisions of two releases of one chart.
func (r *Runner) Releases(ctx context.Context, view View, names [2]releases.Name) (mask.Comparison, error) {
	var records [2]*releases.Record
	var charts [2]releases.Chart
	for i, name := range names {
		history, err := r.history(ctx, name)
		if err != nil {
			return mask.Comparison{}, err
		}
		last, _ := history.Last()
		if records[i], err = history.Get(ctx, last); err != nil {
			return mask.Comparison{}, err
		}
		if charts[i], err = records[i].ChartSummary(); err != nil {
			return mask.Comparison{}, err
		}
	}
	if a, b := charts[0].Metadata.Name, charts[1].Metadata.Name; a != b {
		return mask.Comparison{}, exit.Release.Errorf("the releases are of different charts, %q and %q", a, b).Try("compare two releases of one chart")
	}
	return r.compareStored(ctx, view, records, true)
}

func (r *Runner) storedSide(record *releases.Record) (*mask.Side, error) {
	objects, err := r.parser.Parse(record.Namespace, record.Manifest, record.HookManifest())
	return &mask.Side{Objects: objects, Values: record.Values, Renderers: func() []mask.Renderer {
		return r.storedRenderers(record, nil, nil)
	}}, err
}

// compareStored leaves hooks out, as helm-diff does, unless tests are asked for.
func (r *Runner) compareStored(ctx context.Context, view View, records [2]*releases.Record, byTemplate bool) (mask.Comparison, error) {
	old, err := r.storedSide(records[0])
	if err != nil {
		return mask.Comparison{}, err
	}
	new, err := r.storedSide(records[1])
	if err != nil {
		return mask.Comparison{}, err
	}
	c := comparison{
		name:   releases.Name{Namespace: records[1].Namespace, Name: records[1].Name},
		masker: r.lazyMasker(ctx, view, nil, func(input *mask.Input) { input.Old, input.New = old, new }),
	}
	pair := diff.Pair
	if byTemplate {
		pair = diff.PairByTemplate
	}
	shown := func(side *mask.Side) []*manifest.Object {
		return slices.DeleteFunc(view.visible(side.Objects, true), func(o *manifest.Object) bool { return o.Hook != "" && !o.IsTest() })
	}
	if c.changes, err = diff.Pairs(pair(shown(old), shown(new)), view.Compare); err != nil {
		return mask.Comparison{}, c.fail(err)
	}
	if !byTemplate {
		c.notes = notes.Changes(c.changes, new.Objects)
	}
	return c.finish(nil)
}
