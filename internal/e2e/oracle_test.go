package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// oracle takes our verdict, runs the real upgrade with the same arguments,
// and checks that the stored objects changed exactly when we said so.
type oracle struct {
	user
	stored string
}

func (o *oracle) upgrade(arguments string) (changed bool) {
	o.t.Helper()
	verdict := o.try("helm secrets-diff upgrade app ./chart --detailed-exitcode " + arguments)
	if real := o.try("helm-sops upgrade app ./chart " + arguments); (real.Code != 0) != (verdict.Code == 1) {
		o.t.Fatalf("%s: our %s\nHelm's %s", arguments, verdict, real)
	} else if real.Code != 0 {
		return false
	}
	before := o.stored
	o.stored = o.run(0, "helm get all app --template", "{{.Release.Manifest}}{{range .Release.Hooks}}{{.Manifest}}{{end}}").Stdout
	if changed = o.stored != before; changed != (verdict.Code == 2) {
		o.t.Fatalf("%s: stored objects changed: %v, but our %s\nbefore:\n%s\nafter:\n%s", arguments, changed, verdict, before, o.stored)
	}
	return changed
}

func (o *oracle) expect(changed bool, arguments string) {
	o.t.Helper()
	if o.upgrade(arguments) != changed {
		o.t.Fatalf("%s: want changed to be %v", arguments, changed)
	}
}

func newOracle(t *testing.T, major int) *oracle {
	o := &oracle{user: newUser(t, major)}
	o.run(0, "rm -r chart/templates")
	o.write("chart/values.yaml", "a: default\nnested: {b: default, c: default}\n")
	o.write("chart/templates/values.yaml", configMap("values", "  values: {{ toJson .Values | quote }}\n"))
	return o
}

func TestOracleCases(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		o := newOracle(t, major)
		o.write("empty.yaml", "{}")
		o.expect(true, "--install --set given=1")
		o.expect(false, "-f empty.yaml") // Helm reuses the old values.

		o.write("chart/values.yaml", "a: changed\n")
		o.expect(true, "")
		o.write("chart/values.yaml", "a: changed-again\nnew: default\n")
		o.expect(false, "--reuse-values")
		o.expect(true, "--reset-then-reuse-values")

		o.write("chart/templates/more.yaml", `{{- $kept := (lookup "v1" "Secret" .Release.Namespace "generated").data }}
apiVersion: v1
kind: Secret
metadata: {name: generated}
data: {password: {{ $kept.password | default (randAlpha 9 | b64enc) }}}
`)
		o.expect(true, "")
		o.expect(false, "")

		o.write("chart/templates/more.yaml", configMap("kept\n  annotations: {helm.sh/resource-policy: keep}", "  revision: r{{ .Release.Revision }}\n"))
		contains(t, o.run(0, "helm secrets-diff upgrade app ./chart").Stdout, "revision: r8\n")
		o.expect(true, "")
		o.expect(true, "")
		o.write("chart/templates/more.yaml", "")
		o.expect(true, "")

		// Helm 4 keeps the white space at the end of a template, and with it this value's.
		o.write("chart/templates/more.yaml", configMap("block", "  text: |+\n    a\n"))
		o.expect(true, "")
		o.write("chart/templates/more.yaml", configMap("block", "  text: |+\n    a\n\n"))
		o.expect(major == 4, "")

		o.write("chart/templates/more.yaml", configMap("hook\n  annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}", "  a: b\n"))
		o.expect(true, "")
		o.expect(false, "")

		// A hook for another event need not be valid yet. What a hook left behind cannot be adopted.
		o.write("chart/templates/more.yaml", configMap("left\n  annotations: {helm.sh/hook: pre-upgrade}", "  a: b\n")+
			"---\n{apiVersion: example.com/v1, kind: Unknown, metadata: {name: a, annotations: {helm.sh/hook: post-rollback}}}")
		o.expect(true, "")
		o.write("chart/templates/more.yaml", configMap("left", "  a: b\n"))
		o.expect(false, "") // Both fail.

		// Only a server-side apply refuses a repeated variable.
		o.write("chart/templates/more.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, env: [{name: A}, {name: A}]}]}}")
		o.expect(major == 3, "")
		o.write("chart/templates/more.yaml", "")

		// Helm sorts revisions as text here, so this needs a history shorter than ten.
		o.run(0, "helm uninstall app")
		o.run(0, "helm install app ./chart")
		o.run(0, "helm uninstall app --keep-history")
		o.stored = ""
		o.expect(false, "") // Both fail.
		o.expect(true, "--install")
		o.write("chart/templates/more.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: bad}, data: {a: '!'}}")
		o.expect(false, "") // Both fail.
	})
}

func TestOracleValuesFlags(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		o := newOracle(t, major)
		o.write("chart/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
		o.write("chart/charts/sub/values.yaml", "d: default\ne: default\n")
		o.write("chart/charts/sub/templates/values.yaml", configMap("sub", "  values: {{ toJson .Values | quote }}\n"))
		o.write("empty.yaml", "{}")
		o.write("plain.yaml", "a: plain\nlist: [1, 2]\n---\nnested: {b: second-document}\n")
		o.write("text", "from a file")
		o.seal("secrets.yaml", "a: sealed\nnested: {c: 1234567}\n")
		flags := []string{
			"-f empty.yaml", "-f plain.yaml", "-f secrets.yaml", "--set a=set", "--set a=default", "--set nested.b=null", "--set list[1]=x",
			"--set-string nested.c=1234567", `--set-json nested={"b":1}`, "--set-file a=text", "--set-literal a=x,y", "--set sub.d=set",
			"--set global.g=1", "--reuse-values", "--reuse-values", "--reset-values", "--reset-then-reuse-values",
		}
		o.expect(true, "--install")
		r := rand.New(rand.NewPCG(uint64(major), 1))
		outcomes := map[bool]int{}
		for step := range 30 {
			var chosen []string
			for range r.IntN(4) {
				chosen = append(chosen, flags[r.IntN(len(flags))])
			}
			if r.IntN(5) == 0 {
				o.write("chart/values.yaml", fmt.Sprintf("a: default\nnested: {b: default, c: default}\nstep: %d\n", step))
			}
			outcomes[o.upgrade(strings.Join(chosen, " "))]++
		}
		if outcomes[true] < 5 || outcomes[false] < 5 {
			t.Errorf("the seed exercises too little: %v", outcomes)
		}
	})
}

// Without secrets, the output is helm-diff's to the byte.
func TestSameOutputAsHelmDiff(t *testing.T) {
	t.Parallel()
	u := newUser(t, 3)
	u.run(0, "rm chart/templates/secret.yaml")
	u.write("chart/templates/deployment.yaml", strings.Replace(u.read("chart/templates/deployment.yaml"), "/secret.yaml", "/configmap.yaml", 1))
	u.write("chart/templates/more.yaml", `{{- $v := .Values.variant }}
apiVersion: v1
kind: ConfigMap
metadata: {name: "renamed-{{ $v }}"}
data:
{{- range until 12 }}
  key{{ . }}: "{{ . }}"
{{- end }}

  last: {{ $v }}
---
{{ if eq $v "a" }}{apiVersion: v1, kind: ServiceAccount, metadata: {name: removed}}{{ else }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: added}
{{ end }}
---
apiVersion: v1
kind: List
items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: listed}, data: {a: {{ $v }}}}]
{{- range list "pre-rollback" "test" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ . }}, annotations: {helm.sh/hook: {{ . }}}}
data: {a: {{ $v }}}
{{- end }}
`)
	u.run(0, "helm install app ./chart --set variant=b,replicas=3,db.host=db-b")
	u.run(0, "helm upgrade app ./chart --set variant=a,replicas=1,db.host=db-a")
	u.run(0, "kubectl create namespace", u.Namespace+"-b")
	u.run(0, "helm install other ./chart --set variant=a -n", u.Namespace+"-b")
	theirs := u.with("HELM_BIN=helm", "HELM_NAMESPACE="+u.Namespace)
	const upgrade = "upgrade app ./chart --set variant=b,replicas=2,db.host=db-b"
	for _, arguments := range []string{
		upgrade, upgrade + " --output simple --color", upgrade + " --output json", upgrade + " -C 1 --color", upgrade + " -C 0 --no-hooks",
		upgrade + " --include-tests --normalize-manifests", upgrade + " -D 0.5 --suppress Role --color",
		upgrade + " --suppress-output-line-regex replicas|url|checksum", upgrade + " --dry-run",
		"upgrade app ./chart --set variant=a,replicas=2,db.host=db-a --three-way-merge --no-hooks",
		"upgrade app ./chart --output simple", "revision app 1 2", "rollback app 1", "release app " + u.Namespace + "-b/other",
	} {
		want := theirs.try("helm-diff " + arguments + " --detailed-exitcode")
		if got := u.try("helm secrets-diff " + arguments + " --detailed-exitcode"); got.Stdout != want.Stdout || got.Code != want.Code {
			t.Errorf("%s: got %s\nwant %s", arguments, got, want)
		}
	}
}
