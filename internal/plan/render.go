package plan

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/helm/charts"
	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask"
	"helm-secrets-diff/internal/values"
)

// Rendering holds the flags that affect how a chart is rendered.
type Rendering struct {
	Values           values.Options
	Source           charts.Options
	KubeVersion      string
	APIVersions      []string
	PostRenderer     string
	PostRendererArgs []string
	EnableDNS        bool
	SkipSchema       bool
	IncludeCRDs      bool
	NoHooks          bool
}

func (r *Runner) loadChart(helm render.Engine, reference string, options charts.Options) (render.Chart, error) {
	location, err := r.Charts.Locate(reference, options, helm.Major() == 3)
	if err != nil {
		return nil, err
	}
	chart, err := helm.Load(location)
	if err != nil {
		return nil, charts.Failure(reference, err)
	}
	r.Trace("loaded the chart")
	return chart, nil
}

func (o Rendering) request(helm render.Engine, name releases.Name) (render.Request, error) {
	request := render.Request{Release: name, EnableDNS: o.EnableDNS, SkipSchema: o.SkipSchema}
	if o.PostRenderer == "" {
		return request, nil
	}
	postRenderer, err := helm.PostRenderer(o.PostRenderer, o.PostRendererArgs)
	if err != nil {
		return request, exit.Usage.Errorf("--post-renderer %s: %w", o.PostRenderer, err).
			Try("give a program under Helm 3, and the name of an installed postrenderer/v1 plugin under Helm 4")
	}
	request.PostRenderer = &oneAtATime{PostRenderer: postRenderer}
	return request, nil
}

// oneAtATime protects post-renderers that work through a fixed file, as the
// usual kustomize script does.
type oneAtATime struct {
	render.PostRenderer
	mu sync.Mutex
}

func (p *oneAtATime) Run(manifests *bytes.Buffer) (*bytes.Buffer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.PostRenderer.Run(manifests)
}

// renderer renders one chart for one release, with its real values and for masking.
type renderer struct {
	parser  *manifest.Parser
	chart   render.Chart
	survey  *render.Survey
	request render.Request
	// lookups is nil when the lookup function is off.
	lookups *client.Lookups
	// static are the objects of crds/ that count as part of every render.
	static []*manifest.Object
}

func (r *Runner) newRenderer(chart render.Chart, request render.Request, lookups *client.Lookups) (*renderer, error) {
	layers := []map[string]any{request.Values}
	if request.Previous != nil {
		layers = append(layers, request.Previous.Values)
	}
	out := &renderer{parser: &r.parser, chart: chart, survey: render.NewSurvey(chart, layers...), request: request, lookups: lookups}
	var err error
	if out.survey.NeedsHelmVersion() {
		out.request.Cluster.Helm, err = r.HelmBuild()
	}
	return out, err
}

func (r *renderer) run(request render.Request, swap func(string) string) (*render.Rendered, error) {
	if r.lookups != nil {
		request.Lookup = r.lookups.Config(swap)
	}
	rendered, err := r.chart.Render(request)
	if err == nil {
		return rendered, nil
	}
	if r.lookups != nil && strings.Contains(err.Error(), "error calling lookup") && r.lookups.Failure() != nil {
		return nil, r.lookups.Failure()
	}
	return nil, mask.RenderError{Cause: err}
}

func (r *renderer) objects(content releases.Content) ([]*manifest.Object, error) {
	objects, err := r.parser.Parse(r.request.Release.Namespace, content.Manifest, content.HookManifest())
	return append(objects, r.static...), err
}

// forMasking offers the chart to package mask.
func (r *renderer) forMasking(inherited map[string]any) mask.Renderer {
	return mask.Renderer{
		Render: r.probe, MayVary: r.survey.MayVary(), LooksUp: r.lookups != nil && r.survey.LooksUp(),
		Inherited: inherited, InChart: r.survey.Contains,
	}
}

func (r *renderer) probe(probe mask.Probe) ([]*manifest.Object, error) {
	request := r.request
	request.Values = probe.Values
	if request.Previous != nil {
		// The probe's values are complete, and reuse must not bring a secret back.
		request.Previous = &render.Previous{Revision: request.Previous.Revision, Chart: request.Previous.Chart}
	}
	// A schema would only reject the stand-ins.
	request.SkipSchema = request.SkipSchema || probe.Sources != nil
	// A post-renderer may need every object, and may hide where each came from.
	prune := probe.Sources != nil && request.PostRenderer == nil && !slices.Contains(probe.Sources, "")
	request.Edit = func(template render.File) []byte {
		switch {
		case prune && !r.survey.Needed(template, probe.Sources):
			return nil
		case probe.ShiftClock:
			return render.ShiftClock(template.Data)
		}
		return template.Data
	}
	rendered, err := r.run(request, probe.Lookup)
	if failure, ok := errors.AsType[mask.RenderError](err); ok && prune && strings.Contains(failure.Cause.Error(), "no template") {
		prune = false // The chart computes the name of a template that it includes.
		rendered, err = r.run(request, probe.Lookup)
	}
	if err != nil {
		return nil, err
	}
	return r.objects(rendered.Content)
}

// storedRenderers returns the charts that may reproduce a stored revision:
// its own, then the one that is being diffed, if any.
func (r *Runner) storedRenderers(record *releases.Record, current *renderer, static []*manifest.Object) []mask.Renderer {
	helm, err := r.Engine()
	if err != nil {
		return nil
	}
	summary, _ := record.ChartSummary()
	var request render.Request
	var lookups *client.Lookups
	var donor render.Chart
	if current != nil {
		request, lookups, donor = current.request, current.lookups, current.chart
	} else if cluster, err := r.Connect(); err == nil {
		api, err := cluster.Discover()
		if err != nil {
			return nil
		}
		request.Cluster, lookups = render.Capabilities{Server: api.Version, APIVersions: api.Versions}, cluster.Lookups()
	}
	request.Release = releases.Name{Namespace: record.Namespace, Name: record.Name}
	request.Values, request.Previous, request.Reuse = record.Values, nil, render.Reuse{Reset: true}
	if record.Revision > 1 {
		request.Previous = &render.Previous{Revision: record.Revision - 1}
	}
	own, _ := helm.Restore(record.Chart, donor)
	var renderers []mask.Renderer
	for _, chart := range []render.Chart{own, donor} {
		if chart == nil {
			continue
		}
		if again, err := r.newRenderer(chart, request, lookups); err == nil {
			if again.static = static; chart == own {
				again.survey.DistrustDefaults()
			}
			renderers = append(renderers, again.forMasking(summary.Values))
		}
	}
	return renderers
}
