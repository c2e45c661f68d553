package dryrun

import (
	"context"
	"encoding/json"
	"errors"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"helm-secrets-diff/internal/kube/live"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/notes"
)

// All is the DryRun option of a request that must change nothing.
var All = []string{metav1.DryRunAll}

// send sends what Helm would send for t, as a dry run, and returns the
// object that would result. previous is the stored manifest's object, if any.
func (u *Upgrade) send(ctx context.Context, t *live.Target, previous *manifest.Object) (result *unstructured.Unstructured, conflicts []string, err error) {
	wanted, err := t.Wanted(u.Release)
	if err != nil {
		return nil, nil, err
	}
	validation := metav1.FieldValidationWarn
	if u.SkipOpenAPI {
		validation = metav1.FieldValidationIgnore
	} else if u.ServerSide {
		validation = metav1.FieldValidationStrict
	}
	options := metav1.PatchOptions{DryRun: All, FieldManager: live.HelmManager, FieldValidation: validation}
	if t.Live == nil && (!u.ServerSide || t.Object.Hook != "" || t.Object.LiveName == "") {
		result, err = t.Client.Create(ctx, wanted, metav1.CreateOptions{DryRun: All, FieldManager: live.HelmManager, FieldValidation: validation})
		return result, nil, err
	}
	if t.Live != nil {
		options.FieldManager = live.ManagerOf(t.Live)
	}
	if t.Live != nil && u.Replace {
		wanted.SetResourceVersion(t.Live.GetResourceVersion())
		result, err = t.Client.Update(ctx, wanted, metav1.UpdateOptions{DryRun: All, FieldManager: options.FieldManager, FieldValidation: validation})
		return result, nil, err
	}
	if !u.ServerSide {
		kind, patch, err := clientPatch(t, previous, wanted)
		if err != nil {
			return nil, nil, &notes.Rejection{Object: t.Object, Reason: "cannot be merged with the live object: a field has the wrong type, or a list item lacks its key"}
		}
		result, err = t.Client.Patch(ctx, wanted.GetName(), kind, patch, options)
		return result, nil, err
	}
	body, err := json.Marshal(wanted.Object)
	if err != nil {
		return nil, nil, err
	}
	options.Force = new(u.ForceConflicts)
	result, err = t.Client.Patch(ctx, wanted.GetName(), types.ApplyPatchType, body, options)
	if apierrors.IsConflict(err) {
		conflicts = conflictingManagers(err, options.FieldManager)
		options.Force = new(true)
		result, err = t.Client.Patch(ctx, wanted.GetName(), types.ApplyPatchType, body, options)
	}
	return result, conflicts, err
}

// clientPatch is Helm 3's: three-way for built-in kinds, and two-way, blind
// to the live state, for custom resources.
func clientPatch(t *live.Target, previous *manifest.Object, wanted *unstructured.Unstructured) (types.PatchType, []byte, error) {
	// Helm adopts an object as if it had already held the new manifest.
	before := wanted.Object
	if previous != nil {
		var err error
		before, err = previous.Data()
		if err != nil {
			return "", nil, err
		}
	}
	original, errOriginal := json.Marshal(before)
	modified, errModified := json.Marshal(wanted.Object)
	current, errCurrent := json.Marshal(t.Live.Object)
	if err := errors.Join(errOriginal, errModified, errCurrent); err != nil {
		return "", nil, err
	}
	typed := live.BuiltIn(t.Object)
	if typed == nil {
		if previous == nil {
			return types.MergePatchType, modified, nil
		}
		patch, err := jsonpatch.CreateMergePatch(original, modified)
		return types.MergePatchType, patch, err
	}
	schema, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return "", nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, schema, true)
	return types.StrategicMergePatchType, patch, err
}

// IsInvalid reports whether applying t's object again would give an invalid one.
func (u *Upgrade) IsInvalid(ctx context.Context, t *live.Target) bool {
	_, _, err := u.send(ctx, t, t.Object)
	return apierrors.IsInvalid(err)
}
