package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"helm-secrets-diff/internal/e2e/testbed"
)

func TestMutatingWebhookIsNotDrift(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newUser(t, major)
		webhook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var review struct{ Request struct{ UID string } }
			_ = json.NewDecoder(r.Body).Decode(&review)
			patch := `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "mirror/app:1.0"}]`
			fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
				"response": {"uid": %q, "allowed": true, "patchType": "JSONPatch", "patch": %q}}`, review.Request.UID, base64.StdEncoding.EncodeToString([]byte(patch)))
		}))
		defer webhook.Close()
		u.trust(webhook)
		u.write("webhook.yaml", fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: mirror.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: %[2]q, caBundle: %[3]s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    rules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
`, u.Namespace, webhook.URL, base64.StdEncoding.EncodeToString([]byte(u.read("ca.pem")))))
		u.run(0, "kubectl apply -f webhook.yaml")
		eventually(t, "the webhook is called", func() bool {
			return strings.Contains(u.try("kubectl create deployment probe --image a --dry-run=server -o yaml").Stdout, "mirror/")
		})
		u.run(0, "helm install app ./chart")
		u.run(0, "kubectl create role reader --verb get,list --resource secrets,configmaps,deployments.apps")
		u.run(0, "kubectl create rolebinding reader --role reader --user reader")
		u.run(0, "helm secrets-diff drift app --detailed-exitcode")
		u.run(0, "helm secrets-diff drift app --detailed-exitcode --kube-as-user reader")
	})
}

func TestRevertDoesNotOverwriteALaterEdit(t *testing.T) {
	t.Parallel()
	u := newUser(t, 4)
	u.run(0, "helm install app ./chart")
	u.run(0, "kubectl scale deployment app --replicas 5")
	u.run(0, "kubectl delete configmap app")
	revertWhile := func(code int, edit string) testbed.Result {
		var once sync.Once
		return u.through(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPatch && !r.URL.Query().Has("dryRun") && strings.Contains(r.URL.Path, "deployments") {
				once.Do(func() { u.try(edit) })
			}
			next.ServeHTTP(w, r)
		}).run(code, "helm secrets-diff drift app --revert --yes")
	}
	contains(t, revertWhile(1, "kubectl scale deployment app --replicas 7").Stderr,
		"Restored ConfigMap/app", "Not restored: Deployment/app", "changed again after it was checked", "1 of 2 object(s) were not restored")
	contains(t, u.run(0, "kubectl get deployment app -o yaml").Stdout, "replicas: 7")

	// A controller's update of the status is no such edit.
	revertWhile(0, `kubectl patch deployment app --subresource status --type merge -p {"status":{"replicas":3}}`)
	u.run(0, "helm secrets-diff drift app --detailed-exitcode")
}

func TestDriftListsInsteadOfAskingForEachObject(t *testing.T) {
	t.Parallel()
	u := newUser(t, 4)
	u.write("chart/templates/many.yaml", "{{ range until 100 }}\n---\n"+configMap("many-{{ . }}", "  a: b\n")+"{{ end }}")
	u.run(0, "helm install app ./chart")
	u.run(0, "kubectl label configmap many-7 app.kubernetes.io/managed-by-")
	var requests atomic.Int64
	result := u.through(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, r)
	}).run(2, "helm secrets-diff drift app --detailed-exitcode")
	contains(t, result.Stdout, `many-7, ConfigMap`, `managed-by: wanted "Helm", but removed`)
	if requests.Load() > 15 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestTerraformProtocol(t *testing.T) {
	t.Parallel()
	u := newUser(t, 3)
	ask := func(u user, code int, query string) testbed.Result {
		t.Helper()
		command := u.command("helm secrets-diff terraform")
		command.Stdin = strings.NewReader(`{"release": "app", "namespace": "` + u.Namespace + `"` + query + `}`)
		result := testbed.Run(command)
		if result.Code != code {
			t.Fatalf("%s: want exit %d, got %s", query, code, result)
		}
		return result
	}
	contains(t, ask(u, 0, "").Stdout, `"drifted":"false"`)
	u.run(0, "helm install app ./chart --description first")
	lost := u.with("KUBECONFIG=")
	contains(t, ask(lost, 0, `, "kubeconfig": "~/missing:~/kubeconfig", "kube_context": "test"`).Stdout, `{"drifted":"false","summary":"no drift","token":"first"}`)
	u.run(0, "kubectl scale deployment app --replicas 5")
	drifted := ask(u, 0, `, "kubeconfig": "", "kube_context": ""`).Stdout
	contains(t, drifted, `"drifted":"true","summary":"Deployment/app: /spec/replicas","token":"drift-`)
	contains(t, ask(u, 0, "").Stdout, drifted)
	contains(t, ask(u, 0, `, "ignore": "Deployment:/spec/replicas"`).Stdout, `"drifted":"false"`)

	contains(t, ask(u, 1, `, "kubeconfig": "~/missing"`).Stderr, "~/missing")
	contains(t, ask(u, 1, `, "kube_context": "elsewhere"`).Stderr, "elsewhere")
	contains(t, ask(lost, 1, `, "kubeconfig": ""`).Stderr, "no cluster is configured", ".kube/config")
	contains(t, ask(u, 1, `, "kubecontext": "test"`).Stderr, "kubecontext")
}

// Helm describes a failed revision by its error, and the token goes into Terraform's state.
func TestTerraformTokenHoldsNoSecret(t *testing.T) {
	t.Parallel()
	u := newUser(t, 3)
	token := func() string {
		command := u.command("helm secrets-diff terraform")
		command.Stdin = strings.NewReader(`{"release": "app"}`)
		return testbed.Run(command).String()
	}
	u.seal("secrets.yaml", password("first-Pw1")+"other: quoted by-the-Server\n")
	u.write("chart/templates/hook.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, labels: {a: "{{ .Values.other }}"}, annotations: {helm.sh/hook: post-install}}}`)
	u.run(1, "helm-sops install app ./chart -f secrets.yaml")
	contains(t, u.run(0, "helm history app -o json").Stdout, "by-the-Server")
	contains(t, token(), `"token":"revision-1"`)
	lacks(t, token(), "by-the-Server")

	u.run(0, "helm-sops upgrade app ./chart -f secrets.yaml --description", "set to first-Pw1")
	contains(t, token(), `"token":"revision-2"`)
	u.run(0, "helm-sops upgrade app ./chart -f secrets.yaml --description revision-2")
	contains(t, token(), `"token":"revision-2"`)
}

func TestTerraformExample(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(testbed.Tool("tofu")); err != nil {
		t.Skip("OpenTofu and its providers need micromamba")
	}
	u := newUser(t, 4)
	u.write("main.tf", manual(t, "docs/terraform/main.tf"))
	overrides := ""
	for _, name := range []string{"hashicorp/helm", "hashicorp/external"} {
		dirs, _ := filepath.Glob(filepath.Join(pluginDir, ".tools", "tofu", "plugins", "*", name, "*", "*"))
		overrides += fmt.Sprintf("%q = %q\n", name, dirs[0])
	}
	u.write("tofurc", "provider_installation {\ndev_overrides {\n"+overrides+"}\n}\n")
	u.write("chart/crds/repository.yaml", strings.ReplaceAll(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gitrepositories.NS.example.com}
spec:
  group: NS.example.com
  scope: Namespaced
  names: {kind: GitRepository, plural: gitrepositories}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, "NS", u.Namespace))
	u.write("chart/templates/repository.yaml", "{apiVersion: "+u.Namespace+".example.com/v1, kind: GitRepository, metadata: {name: repo}, spec: {suspend: false}}")
	u = u.with("TF_CLI_CONFIG_FILE="+filepath.Join(u.Dir, "tofurc"), "TF_VAR_kubeconfig=~/kubeconfig", "TF_VAR_namespace="+u.Namespace)
	const plan, apply = "tofu plan -no-color -detailed-exitcode", "tofu apply -no-color -auto-approve"
	repository := "gitrepositories." + u.Namespace + ".example.com/repo"
	u.run(0, apply)
	u.run(0, plan)
	for range 2 {
		u.run(0, "kubectl patch "+repository+` --type merge -p {"spec":{"suspend":true}}`)
		u.run(2, plan)
		u.run(0, apply)
		contains(t, u.run(0, "kubectl get "+repository+" -o jsonpath={.spec}").Stdout, `"suspend":false`)
		u.run(0, plan)
	}
}
