package live

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/client-go/util/retry"

	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/support/parallel"
)

// Outcome says what happened to one drifted object. Err is nil if it was restored.
type Outcome struct {
	Object *manifest.Object
	Err    error
}

// Rehearse dry-runs the whole revert. It returns the objects that would fail.
func (d *Drift) Rehearse(ctx context.Context) ([]Outcome, error) {
	outcomes, err := parallel.Map(d.repairs, client.Parallel, func(r *repair) (Outcome, error) {
		if r.live == nil && d.recreatesNamespace(r.namespace) {
			return Outcome{r.object, nil}, nil
		}
		return Outcome{r.object, d.restore(ctx, r, dryRun)}, nil
	})
	return slices.DeleteFunc(outcomes, func(o Outcome) bool { return o.Err == nil }), err
}

func (d *Drift) recreatesNamespace(namespace string) bool {
	return slices.ContainsFunc(d.repairs, func(r *repair) bool {
		return r.live == nil && r.object.Kind == "Namespace" && r.object.LiveName == namespace
	})
}

// Revert restores the objects in Helm's order, and goes on after a failure.
// It asks proceed before each one, and skips it if that fails.
func (d *Drift) Revert(ctx context.Context, proceed func() error) []Outcome {
	outcomes := make([]Outcome, len(d.repairs))
	for i, r := range d.repairs {
		err := proceed()
		if err == nil {
			err = d.restore(ctx, r, nil)
		}
		outcomes[i] = Outcome{r.object, err}
	}
	return outcomes
}

var errEdited = errors.New("edited since it was read")

func (d *Drift) restore(ctx context.Context, r *repair, dryRun []string) error {
	if r.client == nil {
		return &notes.Rejection{Object: r.object, Reason: "has a kind that the cluster no longer serves", Hint: "reinstall its CRD first"}
	}
	var restored *unstructured.Unstructured
	var err error
	if r.live == nil {
		restored, err = r.client.Create(ctx, r.wanted, metav1.CreateOptions{DryRun: dryRun, FieldManager: helmManager})
	} else if owner := ownerOf(r.live); owner != d.owner && owner.Name != "" && owner.Namespace != "" {
		return &notes.Rejection{Object: r.object, Reason: fmt.Sprintf("now belongs to release %q", owner), Hint: "decide which release should own it"}
	} else {
		restored, err = r.patchUnlessEdited(ctx, dryRun)
	}
	switch {
	case errors.Is(err, errEdited), apierrors.IsAlreadyExists(err), r.live != nil && apierrors.IsNotFound(err):
		return &notes.Rejection{Object: r.object, Reason: "was changed again after it was checked", Hint: "run the command again"}
	case err != nil && (judge(err) == unknown || client.IsUnauthorised(err)):
		return client.Failure("write a "+r.object.Kind, err)
	case err != nil:
		return &notes.Rejection{Object: r.object, Reason: "is rejected by the API server", Causes: causesOf(err), Hint: "undo the edit by hand; an immutable field can be restored only by deleting the object and reverting again"}
	}
	for _, after := range differences(comparableFields(r.object, r.wanted), restored) {
		if after.isIn(r.differences) {
			return &notes.Rejection{Object: r.object, Reason: "is changed back by the API server or a webhook", Hint: "leave the field out with --ignore"}
		}
	}
	if dryRun == nil && d.serverSide {
		if err := r.handToApplier(ctx, restored); err != nil {
			return client.Failure("hand the restored fields of a "+r.object.Kind+" back to Helm", err)
		}
	}
	return nil
}

// patchUnlessEdited tries again only if a controller merely updated the status.
func (r *repair) patchUnlessEdited(ctx context.Context, dryRun []string) (restored *unstructured.Unstructured, err error) {
	live := r.live
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var conflict error
		if restored, conflict = r.patch(ctx, live, dryRun); !apierrors.IsConflict(conflict) {
			return conflict
		}
		current, err := r.client.Get(ctx, live.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		if current.GetUID() != live.GetUID() || ownerOf(current) != ownerOf(live) || !reflect.DeepEqual(tidy(current), tidy(live)) {
			return errEdited
		}
		live = current
		return conflict
	})
	return restored, err
}

// handToApplier moves the fields just written to Helm's apply entry. A patch
// and an apply are separate owners even under one name, and the next upgrade
// would otherwise conflict with this revert.
func (r *repair) handToApplier(ctx context.Context, live *unstructured.Unstructured) error {
	manager := managerOf(live)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, sets.New(manager), manager)
		if err != nil || patch == nil {
			return err
		}
		_, conflict := r.client.Patch(ctx, live.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: manager})
		if apierrors.IsConflict(conflict) {
			if live, err = r.client.Get(ctx, live.GetName(), metav1.GetOptions{}); err != nil {
				return err
			}
		}
		return conflict
	})
}

// Fingerprint identifies the drift by the objects' identities and the edits'
// places and times. No value goes into it.
func (d *Drift) Fingerprint() string {
	fingerprint := ""
	for _, r := range d.repairs {
		fingerprint += fmt.Sprintln(r.object.Source, r.object.Kind, r.object.Position)
		for _, field := range r.change.Fields {
			fingerprint += fmt.Sprintln(len(field.Path), field.Manager, field.Time.Unix())
		}
	}
	return fingerprint
}
