package notes

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/diff"
)

func object(apiVersion, kind, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: app}\n%s\n", apiVersion, kind, rest)
}

func TestChanges(t *testing.T) {
	deployment := func(spec string) string { return object("apps/v1", "Deployment", "spec: "+spec) }
	secret := func(data string) string { return object("v1", "Secret", "stringData: "+data) }
	consumer := func(checksum string) string {
		return deployment("{template: {sum: " + checksum + ", spec: {envFrom: [{secretRef: {name: app}}]}}}")
	}
	claim := object("v1", "PersistentVolumeClaim", "")
	for _, c := range []struct {
		name, old, new string
		want           []Kind
	}{
		{"scaling", deployment("{replicas: 1}"), deployment("{replicas: 2}"), nil},
		{"a new pod template", deployment("{template: {a: 1}}"), deployment("{template: {a: 2}}"), []Kind{Restart}},
		{"pods that wait for deletion", deployment("{template: {a: 1}}"), deployment("{template: {a: 2}, updateStrategy: {type: OnDelete}}"), nil},
		{"a new selector", deployment("{selector: {a: 1}}"), deployment("{selector: {a: 2}}"), []Kind{Immutable}},
		{"a default spelled out", object("v1", "Secret", ""), object("v1", "Secret", "type: Opaque"), nil},
		{"a look-alike kind", object("example.com/v1", "Job", "spec: {template: 1}"), object("example.com/v1", "Job", "spec: {template: 2}"), nil},
		{"a deleted claim", claim, "", []Kind{Deletion}},
		{"a kept claim", strings.Replace(claim, "{name", "{annotations: {helm.sh/resource-policy: keep}, name", 1), "", []Kind{NotApplied}},
		{"a rotation with a checksum", secret("{a: old}") + consumer("1"), secret("{a: new}") + consumer("2"), []Kind{Restart}},
		{"a rotation without one", secret("{a: old}") + consumer("1"), secret("{a: new}") + consumer("1"), []Kind{StaleSecret}},
		{"an added key", secret("{a: old}") + consumer("1"), secret("{a: old, b: new}") + consumer("1"), nil},
	} {
		var parser manifest.Parser
		old, errOld := parser.Parse("default", c.old)
		new, errNew := parser.Parse("default", c.new)
		changes, err := diff.Objects(old, new, diff.Options{})
		if err = errors.Join(errOld, errNew, err); err != nil || len(changes) == 0 {
			t.Fatal(c.name, err)
		}
		var got []Kind
		for _, note := range Changes(changes, new) {
			got = append(got, note.Kind)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
