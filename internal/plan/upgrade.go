package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/kube/drift"
	"helm-secrets-diff/internal/kube/dryrun"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/support/parallel"
	"helm-secrets-diff/internal/values"
)

// Upgrade asks what 'helm upgrade' would change.
type Upgrade struct {
	View
	Rendering
	Release releases.Name
	Chart   string
	Reuse   render.Reuse
	Install bool
	// Offline uses no cluster at all: everything is added.
	Offline        bool
	NoLookup       bool
	SkipCRDs       bool
	SkipValidation bool
	SkipOpenAPI    bool
	ThreeWay       bool
	TakeOwnership  bool
	// ServerSide is true, false or auto.
	ServerSide     string
	ForceConflicts bool
	ForceReplace   bool
	WithDrift      bool
}

// upgrade is the state of one run.
type upgrade struct {
	*Runner
	Upgrade
	comparison

	helm     render.Engine
	client   *client.Client
	supplied *values.Values
	stored   stored
	renderer *renderer
	rendered *render.Rendered
	// old and new are all objects, hooks included.
	old, new []*manifest.Object
	// oldCRDs are those of the stored chart's crds/ that are compared.
	oldCRDs []*manifest.Object
}

// stored is the release as the upgrade finds it.
type stored struct {
	// current is nil for a first install.
	current, last *releases.Record
	// attempts are the failed revisions after current.
	attempts []*releases.Record
}

// Upgrade runs the request.
func (r *Runner) Upgrade(ctx context.Context, request Upgrade) (mask.Comparison, error) {
	u := &upgrade{Runner: r, Upgrade: request, comparison: comparison{name: request.Release}}
	if err := u.gather(ctx); err != nil {
		return mask.Comparison{}, err
	}
	u.masker = r.lazyMasker(ctx, u.View, u.supplied, u.describeSides)
	pending, err := u.compare(ctx)
	if err != nil {
		return mask.Comparison{}, u.fail(err)
	}
	defer r.Trace("masked and validated")
	return u.finish(pending)
}

// gather does the slow, independent reads side by side. It waits for them in
// a fixed order, so that the same faults always give the same error.
func (u *upgrade) gather(ctx context.Context) (err error) {
	if err := u.Release.Check(); err != nil {
		return err
	}
	if u.helm, err = u.Engine(); err != nil {
		return err
	}
	request, err := u.request(u.helm, u.Release)
	if err != nil {
		return err
	}
	var storedTask *parallel.Task[stored]
	var apiTask *parallel.Task[*client.API]
	if !u.Offline {
		storedTask = parallel.Start(func() (stored, error) { return u.readStored(ctx) })
		apiTask = parallel.Start(func() (*client.API, error) {
			cluster, err := u.Connect()
			if err != nil {
				return nil, err
			}
			defer u.Trace("discovered the cluster")
			return cluster.Discover()
		})
	}
	chartTask := parallel.Start(func() (render.Chart, error) { return u.loadChart(u.helm, u.Chart, u.Source) })
	if u.supplied, err = values.Merge(ctx, u.Values, u.helm.Syntax(), u.Reader); err != nil {
		return err
	}
	u.Trace("read the values")
	chart, err := chartTask.Wait()
	if err != nil {
		return err
	}
	request.Values, request.Reuse, request.Cluster = u.supplied.Map, u.Reuse, u.offlineCapabilities()
	var lookups *client.Lookups
	if !u.Offline {
		if u.stored, err = storedTask.Wait(); err != nil {
			return err
		}
		api, err := apiTask.Wait()
		if err != nil {
			return err
		}
		request.Cluster, u.notes = u.capabilities(api, u.SkipValidation)
		if u.client, _ = u.Connect(); !u.NoLookup {
			lookups = u.client.Lookups()
		}
	}
	if current := u.stored.current; current != nil {
		request.Previous = &render.Previous{Revision: u.stored.last.Revision, Values: current.Values, Chart: current.Chart}
	}
	u.renderer, err = u.newRenderer(chart, request, lookups)
	return err
}

func (u *upgrade) readStored(ctx context.Context) (s stored, err error) {
	defer u.Trace("read the release")
	history, err := u.history(ctx, u.Release)
	switch {
	case err != nil:
		return s, err
	case !history.Installed() && u.Install:
		return s, nil
	case !history.Installed():
		return s, history.Missing().Try("check the name and --namespace, or add --install to preview a first install")
	}
	if err := history.CheckSettled(); err != nil {
		return s, err
	}
	if s.current, err = history.Current(ctx); err != nil {
		return s, err
	}
	if s.attempts, err = history.After(ctx, s.current.Revision); err == nil {
		s.last = append([]*releases.Record{s.current}, s.attempts...)[len(s.attempts)]
	}
	return s, err
}

// compare decides the verdict. It returns the wait for validation, which runs
// while the changes are masked.
func (u *upgrade) compare(ctx context.Context) (pending func() ([]notes.Note, error), err error) {
	if u.rendered, err = u.render(); err != nil {
		return nil, err
	}
	u.Trace("rendered")
	current := u.stored.current
	u.changed = current == nil
	if last := u.stored.last; last != nil && last.Info.Status != releases.Deployed {
		u.changed = true
		u.notes = append(u.notes, notes.About(notes.Retry, fmt.Sprintf(
			"release %s must be deployed again: its last revision (%d) is %s", u.Release.Name, last.Revision, last.Info.Status)))
	}
	threeWay := !u.Offline && (u.ThreeWay || u.TakeOwnership)
	var applied []diff.Change
	// Most runs end here, without parsing a manifest.
	if current == nil || threeWay || current.Manifest != u.rendered.Manifest || !slices.Equal(current.Hooks, u.rendered.Hooks) {
		if applied, err = u.compareObjects(ctx, threeWay); err != nil {
			return nil, err
		}
		u.notes = append(u.notes, notes.Changes(applied, u.new)...)
	}
	u.changes = applied
	if err := u.compareCRDs(ctx); err != nil {
		return nil, err
	}
	if u.WithDrift && current != nil {
		if err := u.addDrift(ctx); err != nil {
			return nil, err
		}
	}
	u.Trace("compared")
	if u.Offline || u.SkipValidation || threeWay || len(applied) == 0 {
		return nil, nil
	}
	reviewed := slices.Clone(u.notes)
	return parallel.Start(func() ([]notes.Note, error) { return u.validate(ctx, applied, reviewed) }).Wait, nil
}

func (u *upgrade) parse() (err error) {
	if u.new == nil {
		if u.new, err = u.renderer.objects(u.rendered.Content); err != nil {
			return err
		}
	}
	if current := u.stored.current; current != nil && u.old == nil {
		u.old, err = u.parser.Parse(current.Namespace, current.Manifest, current.HookManifest())
	}
	return err
}

func (u *upgrade) compareObjects(ctx context.Context, threeWay bool) ([]diff.Change, error) {
	if err := u.parse(); err != nil {
		return nil, err
	}
	pairs := diff.Pair(u.visible(u.old, !u.NoHooks), u.visible(u.new, !u.NoHooks))
	changes, err := diff.Pairs(pairs, u.Compare)
	if err == nil {
		err = dryrun.CheckSecrets(changes)
	}
	if err != nil || !threeWay {
		return changes, err
	}
	applier, err := u.applier()
	if err != nil {
		return nil, err
	}
	changes, found, err := applier.ThreeWay(ctx, pairs, u.Compare)
	u.notes = append(u.notes, withoutRepeats(found, notes.Changes(changes, nil))...)
	return changes, err
}

func (u *upgrade) serverSide() bool {
	if u.helm.Major() == 3 || u.ServerSide == "false" {
		return false
	}
	return u.ServerSide == "true" || u.stored.last == nil || u.stored.last.ServerSide()
}

func (u *upgrade) applier() (*dryrun.Upgrade, error) {
	applier := &dryrun.Upgrade{
		Client: u.client, Release: u.Release, ServerSide: u.serverSide(),
		Install: u.stored.current == nil, Replace: u.ForceReplace,
		ForceConflicts: u.ForceConflicts, TakeOwnership: u.TakeOwnership, SkipOpenAPI: u.SkipOpenAPI,
	}
	var err error
	if u.installsCRDs() {
		applier.Installed, err = u.parseCRDs(u.rendered.CRDs)
	}
	return applier, err
}

func (u *upgrade) validate(ctx context.Context, changes []diff.Change, reviewed []notes.Note) ([]notes.Note, error) {
	applier, err := u.applier()
	if err != nil {
		return nil, err
	}
	found, err := applier.Validate(ctx, changes)
	for _, warning := range u.client.Warnings() {
		note := notes.Note{Kind: notes.Warning, Text: "the API server warns:", Detail: warning}
		if field, isUnknown := strings.CutPrefix(warning, "unknown field "); isUnknown {
			note = notes.Note{Kind: notes.Warning, Text: "the API server will drop the unknown field", Field: strings.Trim(field, `"`)}
		}
		found = append(found, note)
	}
	return withoutRepeats(found, reviewed), err
}

// withoutRepeats drops what the server found that review found too, in more detail.
func withoutRepeats(fromServer, reviewed []notes.Note) []notes.Note {
	return slices.DeleteFunc(fromServer, func(note notes.Note) bool {
		return note.Kind == notes.Immutable && slices.ContainsFunc(reviewed, func(known notes.Note) bool {
			return known.Kind == note.Kind && known.Objects[0].Base == note.Objects[0].Base
		})
	})
}

func (u *upgrade) addDrift(ctx context.Context) error {
	if err := u.parse(); err != nil {
		return err
	}
	check := drift.Check{Client: u.client, Record: u.stored.current, Ignore: u.Compare.Ignore, ServerSide: u.serverSide(), ForceConflicts: u.ForceConflicts}
	drift, err := check.Run(ctx, u.visible(u.old, false))
	if err == nil {
		u.changes, u.notes = slices.Concat(u.changes, drift.Changes), append(u.notes, drift.Notes...)
	}
	return err
}
