package plan

import (
	"bytes"
	"slices"

	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/mask"
	"helm-secrets-diff/internal/support/parallel"
	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// describeSides tells masking what is known by now, which after a failed
// render is only the values.
func (u *upgrade) describeSides(input *mask.Input) {
	current := u.stored.current
	var inherited map[string]any
	if current != nil && u.Reuse.Reuse {
		summary, _ := current.ChartSummary()
		inherited = summary.Values
	}
	input.New = &mask.Side{Values: u.likelyValues(), Fresh: true, Renderers: func() []mask.Renderer {
		own := u.renderer.forMasking(inherited)
		own.LooksUp = len(input.LookedUp) > 0
		return []mask.Renderer{own}
	}}
	if u.renderer.lookups != nil {
		input.LookedUp = u.renderer.lookups.Payloads()
	}
	if u.rendered != nil {
		_ = u.parse() // Its failure, if any, is the error that is being masked.
		input.New.Values, input.New.Objects = u.rendered.Values, u.new
	}
	if current != nil {
		leftovers := leftovers(inherited, u.renderer.survey)
		input.New.Values, input.Attempts = tree.Merge(leftovers, input.New.Values), u.attemptSides(u.stored.attempts)
		input.Old = &mask.Side{Objects: slices.Concat(u.old, u.oldCRDs), Values: tree.Merge(leftovers, current.Values), Renderers: func() []mask.Renderer {
			return u.storedRenderers(current, u.renderer, u.oldCRDs)
		}}
		same := parallel.Start(func() (bool, error) { return hasTemplatesOf(u.renderer.chart, current) })
		input.Old.SameTemplates = func() bool {
			yes, _ := same.Wait()
			return yes
		}
	}
}

// leftovers picks the stored defaults that the chart does not have. Under
// --reuse-values they include values that a user gave once, and has since unset.
func leftovers(defaults map[string]any, survey *render.Survey) map[string]any {
	picked := map[string]any{}
	for key, value := range defaults {
		if table, isTable := value.(map[string]any); isTable {
			if below := leftovers(table, survey); len(below) > 0 {
				picked[key] = below
			}
			continue
		}
		for _, leaf := range keypath.Leaves(map[string]any{key: value}) {
			if text, isString := leaf.(string); isString && !survey.Contains(text) {
				picked[key] = value
			}
		}
	}
	return picked
}

func (r *Runner) attemptSides(records []*releases.Record) []mask.Side {
	sides := make([]mask.Side, len(records))
	for i, record := range records {
		// A manifest that does not parse was never applied.
		objects, _ := r.parser.Parse(record.Namespace, record.Manifest)
		sides[i] = mask.Side{Objects: objects, Values: record.Values}
	}
	return sides
}

func hasTemplatesOf(chart render.Chart, record *releases.Record) (bool, error) {
	templates, err := record.Templates()
	files := chart.Files()
	return err == nil && !slices.ContainsFunc(templates, func(template releases.File) bool {
		return !slices.ContainsFunc(files, func(file render.File) bool {
			return file.Name == template.Name && bytes.Equal(file.Data, template.Data)
		})
	}), err
}

// likelyValues follows Helm's reuse of values, for when Helm fails before it says.
func (u *upgrade) likelyValues() map[string]any {
	if current := u.stored.current; current != nil && !u.Reuse.Reset && (u.Reuse.Reuse || u.Reuse.ResetThenReuse || len(u.supplied.Map) == 0) {
		return tree.Merge(current.Values, u.supplied.Map)
	}
	return u.supplied.Map
}
