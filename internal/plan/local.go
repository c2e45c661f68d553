package plan

import (
	"context"

	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/kube/dryrun"
	"helm-secrets-diff/internal/mask"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/values"
)

// Local compares two charts under the same values, without a cluster.
type Local struct {
	View
	Rendering
	Release releases.Name
	Charts  [2]string
}

// Local runs the request.
func (r *Runner) Local(ctx context.Context, request Local) (mask.Comparison, error) {
	helm, err := r.Engine()
	if err != nil {
		return mask.Comparison{}, err
	}
	render, err := request.request(helm, request.Release)
	if err != nil {
		return mask.Comparison{}, err
	}
	supplied, err := values.Merge(ctx, request.Values, helm.Syntax(), r.Reader)
	if err != nil {
		return mask.Comparison{}, err
	}
	render.Values, render.Cluster = supplied.Map, request.offlineCapabilities()

	// The side that is being rendered counts as the new one, which is where
	// masking looks for the cause of an error.
	var old, new *mask.Side
	c := comparison{name: request.Release, masker: r.lazyMasker(ctx, request.View, supplied, func(input *mask.Input) {
		input.Old, input.New = old, new
	})}
	for _, reference := range request.Charts {
		chart, err := r.loadChart(helm, reference, request.Source)
		if err != nil {
			return mask.Comparison{}, err
		}
		old, new = new, &mask.Side{Values: supplied.Map, Fresh: true}
		if err := r.renderLocal(new, chart, render, request.IncludeCRDs); err != nil {
			return mask.Comparison{}, c.fail(err)
		}
	}
	c.changes, err = diff.Objects(request.visible(old.Objects, !request.NoHooks), request.visible(new.Objects, !request.NoHooks), request.Compare)
	if err == nil {
		err = dryrun.CheckSecrets(c.changes)
	}
	if err != nil {
		return mask.Comparison{}, c.fail(err)
	}
	c.notes = notes.Changes(c.changes, new.Objects)
	return c.finish(nil)
}

func (r *Runner) renderLocal(side *mask.Side, chart render.Chart, request render.Request, includeCRDs bool) error {
	renderer, err := r.newRenderer(chart, request, nil)
	if err != nil {
		return err
	}
	side.Renderers = func() []mask.Renderer { return []mask.Renderer{renderer.forMasking(nil)} }
	rendered, err := renderer.run(renderer.request, nil)
	if err != nil {
		return err
	}
	if includeCRDs {
		if renderer.static, err = r.parseFiles(request.Release.Namespace, rendered.CRDs); err != nil {
			return err
		}
	}
	side.Objects, err = renderer.objects(rendered.Content)
	return err
}
