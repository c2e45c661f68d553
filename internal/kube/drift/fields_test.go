package drift

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"helm-secrets-diff/internal/kube/manifest"
)

func TestDifferences(t *testing.T) {
	const byName = `metadata: {managedFields: [{manager: helm, fieldsV1: {"f:spec": {"f:env": {'k:{"name":"A"}': {}}}}}]}`
	for _, c := range []struct{ name, wanted, live, want string }{
		{"a default is added", "spec: {a: 1}", "spec: {a: 1, b: 2}", ""},
		{"a value is edited", "spec: {a: 1}", "spec: {a: 2}", "/spec/a=2"},
		{"a field is removed", "spec: {a: {b: x}}", "spec: {}", "/spec/a/b=<nil>"},
		{"a string becomes a number", `spec: {a: "1"}`, "spec: {a: 1}", "/spec/a=1"},
		{"an empty string is dropped", `spec: {a: ""}`, "spec: {}", ""},
		{"a quantity is respelled", "spec: {limits: {cpu: 0.5}}", "spec: {limits: {cpu: 500m}}", ""},
		{"a quantity is edited", "spec: {limits: {cpu: 0.5}}", "spec: {limits: {cpu: 501m}}", "/spec/limits/cpu=501m"},
		{"an atomic list grows", "spec: {args: [a]}", "spec: {args: [a, b]}", "/spec/args=[a b]"},
		{"a merged list grows and is reordered", "spec: {env: [{name: A}, {name: B}]}", "spec: {env: [{name: C}, {name: B}, {name: A}]}\n" + byName, ""},
		{"a moved item is edited", "spec: {env: [{name: A, value: x}]}", "spec: {env: [{name: C}, {name: A, value: z}]}\n" + byName, "/spec/env/0/value=z"},
		{"an item is removed", "spec: {env: [{name: A}, {name: B}]}", "spec: {env: [{name: A}]}\n" + byName, "/spec/env/1=<nil>"},
	} {
		wanted, errWanted := manifest.Decode(c.wanted)
		current, errLive := manifest.Decode(c.live)
		if errWanted != nil || errLive != nil {
			t.Fatal(c.name, errWanted, errLive)
		}
		var got []string
		for _, d := range differences(wanted, &unstructured.Unstructured{Object: current}) {
			got = append(got, fmt.Sprintf("%s=%v", d.wanted, d.have))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
