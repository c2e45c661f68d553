package dryrun

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/plan/notes"
)

// refusal is what a failed dry run says about the real request.
type refusal int

const (
	// clusterFault: the cluster is at fault.
	clusterFault refusal = iota
	rejected
	immutable
	unauthorised
	// premature: it depends on something that the upgrade may create first.
	premature
)

var immutableMessage = regexp.MustCompile(`immutable|updates to \w+ (spec )?(for fields|are forbidden)|may not change|cannot change roleRef`)

// classify goes by the status code. Kubernetes gives admission, RBAC escalation
// and immutable fields no reason of their own, so those are known by their words.
func classify(err error) refusal {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return clusterFault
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
		if slices.ContainsFunc(Causes(err), func(c notes.Cause) bool { return c.Field != "patch" && immutableMessage.MatchString(c.Message) }) {
			return immutable
		}
		return rejected
	case code == http.StatusBadRequest, code == http.StatusRequestEntityTooLarge,
		strings.Contains(message, "failed to create typed"), strings.Contains(message, "cannot restore"), strings.Contains(message, "unrecognized type"):
		return rejected
	default:
		return clusterFault
	}
}

// Causes returns the API server's complaints, whose words may quote the object.
func Causes(err error) []notes.Cause {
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

var conflictManager = regexp.MustCompile(`^conflict with "([^"]*)"`)

// conflictingManagers leaves out Helm's client-side self, whose fields Helm
// takes over before it applies.
func conflictingManagers(err error, own string) []string {
	var managers []string
	for _, cause := range Causes(err) {
		if match := conflictManager.FindStringSubmatch(cause.Message); match != nil && match[1] != own {
			managers = append(managers, match[1])
		}
	}
	slices.Sort(managers)
	return slices.Compact(managers)
}

// IsRefusal reports whether the server turned an object down, as opposed to
// failing itself or denying the user.
func IsRefusal(err error) bool { return classify(err) != clusterFault && !client.IsUnauthorised(err) }
