package plan

import (
	"context"
	"slices"
	"strings"

	"helm-secrets-diff/internal/helm/releases"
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
	leaves := keypath.Leaves(defaults)
	return keypath.Pick(defaults, func(path string) bool {
		text, isString := leaves[path].(string)
		return isString && !survey.Contains(text)
	})
}

// inheritedValues returns the stored chart's defaults that a user supplied to an
// earlier revision. next is the chart that would replace record's, or nil.
func inheritedValues(ctx context.Context, record *releases.Record, next *renderer) map[string]any {
	stored, err := record.Chart()
	if err != nil || record.Revision == 1 || next != nil && hasDefaultsOf(next.survey, stored) {
		return nil
	}
	defaults := keypath.Leaves(stored.Values)
	previous, err := record.History.Get(ctx, record.Revision-1)
	if err != nil {
		return nil
	}
	for path, leaf := range keypath.Leaves(previous.Values) {
		if leaf != nil && defaults[path] != leaf {
			return nil // Reuse would have made it a default.
		}
	}
	// A revision that cannot be read leaves fewer to go by.
	earlier, _ := record.History.Except(ctx, record.Revision)
	supplied := map[string]bool{}
	for _, other := range append(earlier, previous) {
		for path, leaf := range keypath.Leaves(other.Values) {
			// When a reused value is unset, Helm writes the null back into the revision that had it.
			supplied[path] = supplied[path] || other.Revision < record.Revision && (leaf == nil || defaults[path] == leaf)
		}
	}
	return keypath.Pick(stored.Values, func(path string) bool {
		return slices.ContainsFunc(keypath.Lineage(path), func(above string) bool { return supplied[above] })
	})
}

// hasDefaultsOf reports whether a chart has every text among the stored defaults.
func hasDefaultsOf(chart *render.Survey, stored *releases.Chart) bool {
	known := chart.DefaultLines()
	for _, leaf := range keypath.Leaves(stored.Values) {
		for line := range strings.SplitSeq(tree.Text(leaf), "\n") {
			if line != "" && !known[line] {
				return false
			}
		}
	}
	return true
}
