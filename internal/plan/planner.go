package plan

import (
	"context"

	"helm-secrets-diff/internal/helm/binary"
	"helm-secrets-diff/internal/helm/charts"
	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/values/load"
)

// Planner makes plans. Its functions are called only when needed, and must
// remember their results.
type Planner struct {
	Connect   func() (*client.Client, error)
	Engine    func() (render.Engine, error)
	HelmBuild func() (binary.Build, error)
	Charts    charts.Settings
	Reader    *load.Reader
	// Trace is told of each finished step, for --debug.
	Trace func(step string)

	parser manifest.Parser
}

func (p *Planner) store() (releases.Store, error) {
	cluster, err := p.Connect()
	if err != nil {
		return releases.Store{}, err
	}
	return releases.Open(cluster)
}

func (p *Planner) history(ctx context.Context, name releases.Name) (releases.History, error) {
	store, err := p.store()
	if err != nil {
		return releases.History{}, err
	}
	return store.History(ctx, name)
}

func (p *Planner) discover() (*client.API, error) {
	cluster, err := p.Connect()
	if err != nil {
		return nil, err
	}
	return cluster.Discover()
}

func (p *Planner) loadChart(helm render.Engine, reference string, options charts.Options) (render.Chart, error) {
	location, err := p.Charts.Locate(reference, options, helm.Major() == 3)
	if err != nil {
		return nil, err
	}
	chart, err := helm.Load(location)
	if err != nil {
		return nil, charts.Failure(reference, err)
	}
	p.Trace("loaded the chart")
	return chart, nil
}
