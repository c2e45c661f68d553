// Package dryrun asks the API server what it would make of an upgrade, for
// validation and the three-way preview. Every request is a dry run.
//
// It may import helm, kube/client, kube/live, kube/manifest, plan/diff,
// plan/notes and support.
package dryrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/kube/live"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/support/parallel"
)

// Upgrade previews, with server-side dry runs, how Helm would apply objects.
type Upgrade struct {
	Client         *client.Client
	Release        releases.Name
	Install        bool
	Replace        bool
	ServerSide     bool
	ForceConflicts bool
	TakeOwnership  bool
	SkipOpenAPI    bool
	// Installed are the CRDs of crds/ that Helm creates before all else.
	Installed []*manifest.Object
}

// CheckSecrets fails on a payload that the API server could not decode. It
// needs no cluster.
func CheckSecrets(changes []diff.Change) error {
	for _, change := range changes {
		if change.New == nil || !change.New.IsSecret() || change.New.APIVersion != "v1" {
			continue
		}
		data, err := change.New.Data()
		if err != nil {
			return err
		}
		if _, invalid := manifest.Payload(data); len(invalid) > 0 {
			rejection := &notes.Rejection{Object: change.New, Reason: "holds invalid base64", Hint: "pipe the value through b64enc, or put it under stringData"}
			for _, key := range invalid {
				rejection.Causes = append(rejection.Causes, notes.Cause{Field: "data[" + key + "]"})
			}
			return rejection
		}
	}
	return nil
}

// prediction is the outcome of one object's dry run.
type prediction struct {
	*live.Target
	// result is nil when the dry run failed for the reason in failure.
	result    *unstructured.Unstructured
	failure   refusal
	err       error
	conflicts []string
}

// predict runs every pair that has a new side. It fails where Helm would.
func (u *Upgrade) predict(ctx context.Context, pairs []diff.Change) (map[*manifest.Object]prediction, error) {
	var objects []*manifest.Object
	previous := map[*manifest.Object]*manifest.Object{}
	for _, pair := range pairs {
		if pair.New == nil || !u.applies(pair.New) {
			continue
		}
		objects = append(objects, pair.New.Base)
		// What a hook left behind is not the release's.
		if pair.Old != nil && pair.Old.Hook == "" && pair.Old.LiveName == pair.New.LiveName && pair.Old.Namespace == pair.New.Namespace {
			previous[pair.New.Base] = pair.Old.Base
		}
	}
	targets, err := live.Fetch(ctx, u.Client, objects)
	if err != nil {
		return nil, err
	}
	definitions, err := u.definitions(objects, previous)
	if err != nil {
		return nil, err
	}
	results, err := parallel.Map(targets, client.Parallel, func(t *live.Target) (prediction, error) {
		return u.predictOne(ctx, t, previous[t.Object], definitions)
	})
	predictions := map[*manifest.Object]prediction{}
	for _, result := range results {
		predictions[result.Object] = result
	}
	return predictions, err
}

// applies is false for a hook that waits for another event.
func (u *Upgrade) applies(object *manifest.Object) bool {
	event := "-upgrade"
	if u.Install {
		event = "-install"
	}
	return object.Hook == "" || strings.Contains(strings.ToLower(object.Hook), event)
}

// definitions says which kinds the upgrade itself defines or redefines.
type definitions struct{ first, templated []schema.GroupVersionKind }

func (u *Upgrade) definitions(objects []*manifest.Object, previous map[*manifest.Object]*manifest.Object) (d definitions, err error) {
	changed := slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool {
		return !o.IsCRD() || previous[o] != nil && previous[o].Text == o.Text
	})
	d.templated, err = manifest.DefinedKinds(changed)
	if err == nil {
		d.first, err = manifest.DefinedKinds(u.Installed)
	}
	return d, err
}

func (u *Upgrade) predictOne(ctx context.Context, t *live.Target, previous *manifest.Object, defined definitions) (prediction, error) {
	p := prediction{Target: t, failure: premature}
	kind := t.Object.GroupVersionKind()
	switch {
	case t.ReadErr != nil && client.IsUnauthorised(t.ReadErr):
		p.failure = unauthorised
		return p, nil
	case t.ReadErr != nil:
		return p, t.ReadFailure()
	case t.Client == nil:
		// Helm resolves the manifest's kinds before it applies any of it.
		if slices.Contains(defined.first, kind) || t.Object.Hook != "" && slices.Contains(defined.templated, kind) {
			return p, nil
		}
		return p, &notes.Rejection{
			Object: t.Object, Reason: "has a kind or version that the cluster does not serve",
			Hint: "install its CRD first; if another release will, use --disable-validation",
		}
	}
	if t.Live != nil && previous == nil && !u.TakeOwnership {
		if err := u.checkOwner(t); err != nil {
			return p, err
		}
	}
	p.result, p.conflicts, p.err = u.send(ctx, t, previous)
	if p.err == nil {
		return p, nil
	}
	p.result = nil
	if rejection, ok := errors.AsType[*notes.Rejection](p.err); ok {
		return p, rejection
	}
	p.failure = classify(p.err)
	switch {
	case apierrors.IsAlreadyExists(p.err):
		// A hook left from the last run: it was validated before it was refused.
		p.failure, p.err = clusterFault, nil
	case p.failure == rejected && slices.Contains(defined.templated, kind):
		p.failure = premature
	case p.failure == rejected:
		return p, &notes.Rejection{Object: t.Object, Reason: "is rejected by the API server", Causes: Causes(p.err)}
	case p.failure == clusterFault:
		return p, client.Failure("dry-run a "+t.Object.Kind, p.err)
	}
	return p, nil
}

func (u *Upgrade) checkOwner(t *live.Target) error {
	owner := live.ReleaseOf(t.Live)
	if owner == u.Release && t.Live.GetLabels()[live.ManagedByLabel] == "Helm" {
		return nil
	}
	reason := "already exists and belongs to no release"
	if owner != u.Release && owner.Check() == nil {
		reason = fmt.Sprintf("already exists and belongs to release %q", owner)
	}
	return &notes.Rejection{Object: t.Object, Reason: reason + ", so Helm would refuse it", Hint: "rename it, or adopt it with --take-ownership"}
}

// Validate fails if the API server would reject an added or changed object.
func (u *Upgrade) Validate(ctx context.Context, changes []diff.Change) ([]notes.Note, error) {
	predictions, err := u.predict(ctx, changes)
	if err != nil {
		return nil, err
	}
	return predictionNotes(changes, predictions), nil
}

func predictionNotes(pairs []diff.Change, predictions map[*manifest.Object]prediction) []notes.Note {
	var found []notes.Note
	skipped := map[refusal]int{}
	for _, pair := range pairs {
		if pair.New == nil {
			continue
		}
		p, predicted := predictions[pair.New.Base]
		if !predicted {
			continue
		}
		if len(p.conflicts) > 0 {
			note := notes.About(notes.Conflict, "'helm upgrade' will fail on {} without --force-conflicts: fields are owned by", p.Object)
			note.Detail = strings.Join(p.conflicts, ", ")
			found = append(found, note)
		}
		if p.result == nil && p.failure == immutable {
			found = append(found, notes.About(notes.Immutable, "Kubernetes will refuse the change to {}: it alters an immutable field", p.Object))
		} else if p.result == nil {
			skipped[p.failure]++
		}
	}
	if n := skipped[unauthorised]; n > 0 {
		found = append(found, notes.About(notes.Unvalidated, fmt.Sprintf("%d object(s) were not validated: a dry run needs permission to write them", n)))
	}
	if n := skipped[premature]; n > 0 {
		found = append(found, notes.About(notes.Unvalidated, fmt.Sprintf(
			"%d object(s) were not validated: admission needs a namespace, CRD, webhook or other object that is not there yet", n)))
	}
	return found
}
