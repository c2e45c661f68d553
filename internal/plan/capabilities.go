package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/plan/notes"
)

func (o Rendering) offlineCapabilities() render.Capabilities {
	return render.Capabilities{KubeVersion: cmp.Or(o.KubeVersion, render.OfflineKubeVersion), APIVersions: o.APIVersions, Offline: true}
}

// capabilities are the cluster's, since 'helm upgrade' knows no others. As in
// helm-diff, the flags count only when validation is off. helmfile always
// passes a --kube-version that it has read from the cluster and shortened,
// and that must not replace the real one.
func (o Rendering) capabilities(api *client.API, useFlags bool) (render.Capabilities, []notes.Note) {
	capabilities := render.Capabilities{Server: api.Version, APIVersions: api.Versions}
	var found []notes.Note
	warn := func(text, detail string) {
		found = append(found, notes.Note{Kind: notes.Warning, Text: text, Detail: detail})
	}
	if len(api.Unavailable) > 0 {
		warn("the cluster has unavailable APIs:", strings.Join(api.Unavailable, ", "))
	}
	otherVersion := o.KubeVersion != "" && !sameVersion(o.KubeVersion, api.Version.GitVersion)
	extra := slices.DeleteFunc(slices.Clone(o.APIVersions), func(v string) bool { return slices.Contains(api.Versions, v) })
	switch {
	case useFlags:
		capabilities.APIVersions = slices.Concat(api.Versions, extra)
		if otherVersion {
			capabilities.KubeVersion = o.KubeVersion
		}
	case otherVersion || len(extra) > 0:
		warn("--kube-version and --api-versions are not used, as 'helm upgrade' asks the cluster; they count with --disable-validation or --dry-run=client", "")
	}
	return capabilities, found
}

// sameVersion compares as many components as given has.
func sameVersion(given, served string) bool {
	a, errA := version.ParseGeneric(given)
	b, errB := version.ParseGeneric(served)
	if errA != nil || errB != nil {
		return false
	}
	n := min(len(a.Components()), len(b.Components()))
	return slices.Equal(a.Components()[:n], b.Components()[:n])
}
