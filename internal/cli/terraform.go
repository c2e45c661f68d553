package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/plan"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/report"
)

// runTerraform speaks the protocol of the external data source: a JSON object
// of strings in, another out, and exit 0 whether or not there is drift.
func (a *app) runTerraform(ctx context.Context, _ []string) error {
	var query struct {
		Release     string `json:"release"`
		Namespace   string `json:"namespace"`
		Kubeconfig  string `json:"kubeconfig"`
		KubeContext string `json:"kube_context"`
		Ignore      string `json:"ignore"`
	}
	const hint = "pass release and namespace, and optionally kubeconfig, kube_context and ignore"
	decoder := json.NewDecoder(a.stdin)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&query); err != nil {
		return exit.Usage.Errorf("cannot read the query on standard input: %w", err).Try(hint)
	}
	if query.Release == "" {
		return exit.Usage.Errorf("the query has no release").Try(hint)
	}
	a.cluster.Namespace = cmp.Or(query.Namespace, a.cluster.Namespace)
	a.cluster.Kubeconfig = cmp.Or(query.Kubeconfig, a.cluster.Kubeconfig)
	a.cluster.Context = cmp.Or(query.KubeContext, a.cluster.Context)

	// The variable counts too, as it does for the revert that follows.
	ignore := list("ignore", "", &a.ignore, "").ours()
	a.ignore = splitItems(query.Ignore)
	if err := ignore.readVariable(); err != nil {
		return err
	}
	request := plan.Drift{Release: a.named(query.Release), AllowUnreleased: true}
	var err error
	if request.Compare.Ignore, err = diff.ParseRules(a.ignore); err != nil {
		return err
	}
	checked, err := a.runner().Drift(ctx, request)
	if err != nil {
		return err
	}
	if checked[0].Err != nil {
		return checked[0].Err
	}
	answer, err := json.Marshal(map[string]string{
		"drifted": strconv.FormatBool(checked[0].Changed),
		"token":   checked[0].Token(),
		"summary": report.DriftSummary(checked[0].Comparison),
	})
	if err != nil {
		return err
	}
	return a.print("%s\n", answer)
}
