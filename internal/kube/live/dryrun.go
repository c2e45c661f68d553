package live

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/notes"
)

var dryRun = []string{metav1.DryRunAll}

// rehearse sends what Helm would send for t, as a dry run, and returns the
// object that would result. previous is the stored manifest's object, if any.
func (u *Upgrade) rehearse(ctx context.Context, t *target, previous *manifest.Object) (result *unstructured.Unstructured, conflicts []string, err error) {
	wanted, err := t.wanted(u.Release)
	if err != nil {
		return nil, nil, err
	}
	validation := metav1.FieldValidationWarn
	if u.SkipOpenAPI {
		validation = metav1.FieldValidationIgnore
	} else if u.ServerSide {
		validation = metav1.FieldValidationStrict
	}
	options := metav1.PatchOptions{DryRun: dryRun, FieldManager: helmManager, FieldValidation: validation}
	if t.live == nil && (!u.ServerSide || t.object.Hook != "" || t.object.LiveName == "") {
		result, err = t.client.Create(ctx, wanted, metav1.CreateOptions{DryRun: dryRun, FieldManager: helmManager, FieldValidation: validation})
		return result, nil, err
	}
	if t.live != nil {
		options.FieldManager = managerOf(t.live)
	}
	if t.live != nil && u.Replace {
		wanted.SetResourceVersion(t.live.GetResourceVersion())
		result, err = t.client.Update(ctx, wanted, metav1.UpdateOptions{DryRun: dryRun, FieldManager: options.FieldManager, FieldValidation: validation})
		return result, nil, err
	}
	if !u.ServerSide {
		kind, patch, err := clientPatch(t, previous, wanted)
		if err != nil {
			return nil, nil, &notes.Rejection{Object: t.object, Reason: "cannot be merged with the live object: a field has the wrong type, or a list item lacks its key"}
		}
		result, err = t.client.Patch(ctx, wanted.GetName(), kind, patch, options)
		return result, nil, err
	}
	body, err := json.Marshal(wanted.Object)
	if err != nil {
		return nil, nil, err
	}
	options.Force = new(u.ForceConflicts)
	result, err = t.client.Patch(ctx, wanted.GetName(), types.ApplyPatchType, body, options)
	if apierrors.IsConflict(err) {
		conflicts = conflictingManagers(err, options.FieldManager)
		options.Force = new(true)
		result, err = t.client.Patch(ctx, wanted.GetName(), types.ApplyPatchType, body, options)
	}
	return result, conflicts, err
}

// clientPatch is Helm 3's: three-way for built-in kinds, and two-way, blind
// to the live state, for custom resources.
func clientPatch(t *target, previous *manifest.Object, wanted *unstructured.Unstructured) (types.PatchType, []byte, error) {
	// Helm adopts an object as if it had already held the new manifest.
	before := wanted.Object
	if previous != nil {
		var err error
		if before, err = previous.Data(); err != nil {
			return "", nil, err
		}
	}
	original, errOriginal := json.Marshal(before)
	modified, errModified := json.Marshal(wanted.Object)
	current, errCurrent := json.Marshal(t.live.Object)
	if err := errors.Join(errOriginal, errModified, errCurrent); err != nil {
		return "", nil, err
	}
	typed := builtIn(t.object)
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

var conflictManager = regexp.MustCompile(`^conflict with "([^"]*)"`)

// conflictingManagers leaves out Helm's client-side self, whose fields Helm
// takes over before it applies.
func conflictingManagers(err error, own string) []string {
	var managers []string
	for _, cause := range causesOf(err) {
		if match := conflictManager.FindStringSubmatch(cause.Message); match != nil && match[1] != own {
			managers = append(managers, match[1])
		}
	}
	slices.Sort(managers)
	return slices.Compact(managers)
}

func causesOf(err error) []notes.Cause {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return nil
	}
	var causes []notes.Cause
	if details := status.Status().Details; details != nil {
		for _, cause := range details.Causes {
			causes = append(causes, notes.Cause{Field: cause.Field, Type: string(cause.Type), Message: cause.Message})
		}
	}
	if len(causes) == 0 {
		causes = []notes.Cause{{Message: status.Status().Message}}
	}
	return causes
}

// verdict is what a failed dry run says about the real request.
type verdict int

const (
	// unknown: the cluster is at fault.
	unknown verdict = iota
	rejected
	immutable
	unauthorised
	// premature: it depends on something that the upgrade may create first.
	premature
)

var immutableMessage = regexp.MustCompile(`immutable|updates to \w+ (spec )?(for fields|are forbidden)|may not change|cannot change roleRef`)

func judge(err error) verdict {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return unknown
	}
	message := err.Error()
	switch code := int(status.Status().Code); {
	case client.IsUnauthorised(err), strings.Contains(message, "is attempting to grant RBAC permissions"):
		return unauthorised
	case strings.Contains(message, "failed calling webhook"), strings.Contains(message, "does not support dry run"):
		return premature
	case strings.Contains(message, "denied the request"), strings.Contains(message, "denied request"):
		return rejected
	case code == http.StatusNotFound, code == http.StatusForbidden, strings.Contains(message, "already allocated"):
		return premature
	case code == http.StatusUnprocessableEntity:
		// One immutable field can make others look wrong, as with a Job's selector.
		if slices.ContainsFunc(causesOf(err), func(c notes.Cause) bool { return c.Field != "patch" && immutableMessage.MatchString(c.Message) }) {
			return immutable
		}
		return rejected
	case code == http.StatusBadRequest, code == http.StatusRequestEntityTooLarge,
		strings.Contains(message, "failed to create typed"), strings.Contains(message, "cannot restore"), strings.Contains(message, "unrecognized type"):
		return rejected
	default:
		return unknown
	}
}
