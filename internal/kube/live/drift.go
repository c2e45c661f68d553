package live

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/support/parallel"
	"helm-secrets-diff/internal/values/tree"
)

// DriftCheck compares a deployed revision with the cluster.
type DriftCheck struct {
	Client *client.Client
	Record *releases.Record
	Ignore diff.Rules
	// ServerSide and ForceConflicts describe the next 'helm upgrade'.
	ServerSide     bool
	ForceConflicts bool
	// Unowned is for the objects of crds/, which Helm does not label as its own.
	Unowned bool
}

// Drift is what a check found.
type Drift struct {
	Changes []diff.Change
	Notes   []notes.Note

	owner      releases.Name
	serverSide bool
	repairs    []*repair
}

type check struct {
	DriftCheck
	owner       releases.Name
	autoscalers sync.Map // of namespace to func() []unstructured.Unstructured
}

// repair is a drifted object and the differences to undo. It has none if the
// object was deleted.
type repair struct {
	*target
	wanted      *unstructured.Unstructured
	ignore      diff.Rules
	differences []difference
	change      diff.Change
	notes       []notes.Note
}

// Run checks objects, which are those of the record's manifest. It needs only
// permission to read them.
func (d DriftCheck) Run(ctx context.Context, objects []*manifest.Object) (*Drift, error) {
	c := &check{DriftCheck: d}
	if !d.Unowned {
		c.owner = releases.Name{Namespace: d.Record.Namespace, Name: d.Record.Name}
	}
	targets, err := fetch(ctx, d.Client, lastOfEach(objects))
	if err != nil {
		return nil, err
	}
	repairs, err := parallel.Map(targets, client.Parallel, func(t *target) (*repair, error) { return c.object(ctx, t) })
	if err != nil {
		return nil, err
	}
	drift := &Drift{owner: c.owner, serverSide: d.Record.ServerSide()}
	for _, r := range repairs {
		drift.Notes = append(drift.Notes, r.notes...)
		if r.change.Type != "" {
			drift.repairs, drift.Changes = append(drift.repairs, r), append(drift.Changes, r.change)
		}
	}
	return drift, nil
}

// lastOfEach drops an object that the manifest repeats, as the last one wins.
func lastOfEach(objects []*manifest.Object) []*manifest.Object {
	last := map[manifest.ID]*manifest.Object{}
	for _, object := range objects {
		last[object.ID] = object
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return last[o.ID] != o || o.LiveName == "" })
}

func (c *check) object(ctx context.Context, t *target) (*repair, error) {
	wanted, err := t.wanted(c.owner)
	if err != nil {
		return nil, err
	}
	ignore := c.Ignore.For(t.object)
	r := &repair{target: t, wanted: wanted, ignore: ignore}
	switch {
	case optsOut(wanted):
		return r, nil
	case optsOut(t.live):
		r.notes = append(r.notes, notes.About(notes.Warning, "{} was not checked: drift detection is disabled on the live object", r.object))
		return r, nil
	case t.err != nil:
		return nil, t.readFailure()
	case t.client == nil && c.servedOtherwise(t.object):
		return nil, exit.Cluster.Errorf("cannot read a live %s: the cluster no longer serves %s", t.object.Kind, t.object.APIVersion).
			Try("upgrade the release to a chart that uses the current version")
	case t.live == nil:
		if !ignore.Covers(manifest.Pointer{""}) {
			r.change = diff.Change{Type: diff.Drifted, New: t.object, Fields: []diff.Field{{Upgrade: diff.Recreates}}}
		}
		return r, nil
	}
	fields := comparableFields(t.object, wanted)
	helm := managerOf(t.live)
	stored := sync.OnceValue(func() map[string]any { return asStored(t.object, fields) })
	for _, d := range differences(fields, t.live) {
		switch {
		case ignore.Covers(d.wanted), d.excused(r, helm, stored):
		case c.autoscaled(ctx, t, d):
			r.notes = append(r.notes, notes.About(notes.Autoscaled, "an autoscaler controls spec.replicas of {}; that is not drift", r.object))
		default:
			r.differences = append(r.differences, d)
		}
	}
	if c.confirm(ctx, r, fields, helm); len(r.differences) > 0 {
		r.change, err = c.describe(ctx, r, fields, helm)
	}
	return r, err
}

func (c *check) servedOtherwise(object *manifest.Object) bool {
	api, _ := c.Client.Discover()
	return slices.ContainsFunc(api.Versions, func(served string) bool {
		return strings.HasPrefix(served, object.API+"/") && strings.HasSuffix(served, "/"+object.Kind)
	})
}

// confirm drops the differences that the server itself makes, through pruning
// or a mutating webhook: a dry run that restores them changes nothing. Only
// those that no other manager owns are in doubt.
func (c *check) confirm(ctx context.Context, r *repair, fields map[string]any, helm string) {
	inDoubt := func(d difference) bool {
		_, edited := d.editor(helm)
		return !edited
	}
	if !slices.ContainsFunc(r.differences, inDoubt) {
		return
	}
	serversDoing := func(d difference) bool { return d.serversDoing(r.live, c.Record.Written) }
	if result, err := r.patch(ctx, r.live, dryRun); err == nil {
		remaining := differences(fields, result)
		serversDoing = func(d difference) bool { return d.isIn(remaining) }
	}
	r.differences = slices.DeleteFunc(r.differences, func(d difference) bool { return inDoubt(d) && serversDoing(d) })
}

// describe shows the live object as the chart's, with only the drifted fields altered.
func (c *check) describe(ctx context.Context, r *repair, fields map[string]any, helm string) (diff.Change, error) {
	// Merging can give an invalid object, as when a port was edited. A dry run
	// tells, where it is permitted.
	upgrade := Upgrade{Client: c.Client, Release: c.owner, ServerSide: c.ServerSide, ForceConflicts: true, SkipOpenAPI: true}
	_, _, refusal := upgrade.rehearse(ctx, r.target, r.object)
	invalid := apierrors.IsInvalid(refusal)

	change := diff.Change{Type: diff.Drifted}
	seen := tree.Copy(fields)
	// Going backwards keeps earlier list positions valid.
	for _, d := range slices.Backward(r.differences) {
		if d.missing() {
			unset(seen, d.wanted)
		} else {
			set(seen, d.wanted, d.have)
		}
	}
	for _, d := range r.differences {
		field := diff.Field{Path: d.wanted, Upgrade: diff.Reverts}
		if !d.missing() {
			field.LivePath = withoutMissingItems(d.wanted, r.differences)
		}
		editor, edited := d.editor(helm)
		if !edited && !d.missing() && len(d.owners) > 0 {
			editor = d.owners[0]
		}
		field.Manager, field.Time = editor.manager, editor.time
		switch {
		case invalid, c.ServerSide && edited && !c.ForceConflicts:
			field.Upgrade = diff.Fails
		case !c.ServerSide && builtIn(r.object) == nil:
			field.Upgrade = diff.Keeps
		}
		change.Fields = append(change.Fields, field)
	}
	var err error
	if change.Old, err = r.object.WithData(seen); err == nil {
		change.New, err = r.object.WithData(fields)
	}
	return change, err
}

// withoutMissingItems returns path as it reads once missing list items are gone.
func withoutMissingItems(path manifest.Pointer, all []difference) manifest.Pointer {
	shifted := slices.Clone(path)
	for _, d := range all {
		last := len(d.wanted) - 1
		if !d.isItem || len(path) <= last || !slices.Equal(path[:last], d.wanted[:last]) {
			continue
		}
		gone, _ := strconv.Atoi(d.wanted[last])
		if position, _ := strconv.Atoi(path[last]); position > gone {
			current, _ := strconv.Atoi(shifted[last])
			shifted[last] = strconv.Itoa(current - 1)
		}
	}
	return shifted
}
