package plan

import (
	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// likelyValues follows Helm's reuse of values, for when Helm fails before it says.
func (r *renderer) likelyValues() map[string]any {
	previous, reuse, supplied := r.request.Previous, r.request.Reuse, r.request.Values
	if previous != nil && !reuse.Reset && (reuse.Reuse || reuse.ResetThenReuse || len(supplied) == 0) {
		return tree.Merge(previous.Values, supplied)
	}
	return supplied
}

// reusedDefaults are the stored chart's defaults, if --reuse-values puts them
// in place of the new chart's.
func (r *renderer) reusedDefaults() map[string]any {
	if previous := r.request.Previous; previous != nil && previous.Chart != nil {
		return previous.Chart.Values
	}
	return nil
}

// foreignDefaults picks the stored defaults that the chart does not have. Under
// --reuse-values they include values that a user gave once, and has since unset.
func foreignDefaults(defaults map[string]any, survey *render.Survey) map[string]any {
	picked := map[string]any{}
	for key, value := range defaults {
		if table, isTable := value.(map[string]any); isTable {
			if below := foreignDefaults(table, survey); len(below) > 0 {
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
