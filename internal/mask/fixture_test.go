package mask_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"helm-secrets-diff/internal/helm/charts"
	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/mask"
	"helm-secrets-diff/internal/plan"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/secrets/sops"
	"helm-secrets-diff/internal/values/load"
)

// fixture runs whole diffs in process, against a server that holds one stored
// release. It is for tests that need thousands of them; package e2e has the
// real cluster.
type fixture struct {
	t      *testing.T
	dir    string
	helm   render.Engine
	client *client.Client
	record []byte
}

var name = releases.Name{Namespace: "default", Name: "app"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, dir: t.TempDir()}
	identity, err := age.GenerateX25519Identity()
	check(t, err)
	t.Setenv("HOME", f.dir)
	t.Setenv("KUBECONFIG", filepath.Join(f.dir, "none"))
	t.Setenv("SOPS_AGE_KEY", identity.String())
	t.Setenv("SOPS_AGE_RECIPIENTS", identity.Recipient().String())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, map[string]string{
			"/version": `{"gitVersion": "v1.34.0"}`,
			"/api":     `{"versions": ["v1"]}`,
			"/apis":    `{}`,
			"/api/v1":  `{"groupVersion": "v1", "resources": [{"name": "secrets", "kind": "Secret"}]}`,
			"/api/v1/namespaces/default/secrets": `{"kind": "SecretList", "items": [{"metadata":
				{"name": "stored", "namespace": "default", "labels": {"name": "app", "version": "1", "status": "deployed"}}}]}`,
			"/api/v1/namespaces/default/secrets/stored": `{"data": {"release": "` + string(f.record) + `"}}`,
		}[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	f.client, err = client.Connect(client.Settings{APIServer: server.URL})
	check(t, err)
	return f
}

// chart writes a chart with one template, and returns its path.
func (f *fixture) chart(template string) string {
	dir := filepath.Join(f.dir, "chart")
	check(f.t, os.MkdirAll(filepath.Join(dir, "templates"), 0o755))
	check(f.t, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 1.0.0}"), 0o644))
	check(f.t, os.WriteFile(filepath.Join(dir, "templates", "all.yaml"), []byte(template), 0o644))
	return dir
}

// deploy stores what Helm would store for an install.
func (f *fixture) deploy(template string, values map[string]any) {
	chart, err := f.helm.Load(charts.Location{Path: f.chart(template)})
	check(f.t, err)
	rendered, err := chart.Render(render.Request{Release: name, Values: values, Cluster: render.Capabilities{KubeVersion: "v1.34.0"}})
	if err != nil {
		f.t.Fatalf("%v\n%q\n%s", err, values, template)
	}
	record := releases.Record{Name: name.Name, Namespace: name.Namespace, Revision: 1, Values: values, Content: rendered.Content}
	record.Info.Status = releases.Deployed
	record.EncodedChart = fmt.Appendf(nil, `{"metadata": {"apiVersion": "v2", "name": "app", "version": "1.0.0"},
		"templates": [{"name": "templates/all.yaml", "data": %q}]}`, base64.StdEncoding.EncodeToString([]byte(template)))
	encoded, err := json.Marshal(record)
	check(f.t, err)
	f.record = base64.StdEncoding.AppendEncode(nil, base64.StdEncoding.AppendEncode(nil, encoded))
}

// diff returns both streams of an upgrade with encrypted and plain values, in each format.
func (f *fixture) diff(template string, secrets map[string]any, set []string, formats ...string) string {
	request := plan.Upgrade{Release: name, Chart: f.chart(template), SkipValidation: true}
	request.Values.Set = set
	if len(secrets) > 0 {
		path := filepath.Join(f.dir, "secrets.json")
		plain, err := json.Marshal(secrets)
		check(f.t, err)
		file, err := sops.New(0).Create(f.t.Context(), path)
		check(f.t, err)
		sealed, err := file.Seal(plain)
		check(f.t, err)
		check(f.t, os.WriteFile(path, sealed, 0o600))
		request.Values.Files = []string{path}
	}
	planner := &plan.Planner{
		Connect: func() (*client.Client, error) { return f.client, nil },
		Engine:  func() (render.Engine, error) { return f.helm, nil },
		Reader:  &load.Reader{Backend: sops.New(0)},
		Trace:   func(string) {},
	}
	result, err := mask.Redact(planner.Upgrade(f.t.Context(), request), mask.Policy{})
	if err != nil {
		return "error: " + err.Error()
	}
	var stdout, stderr bytes.Buffer
	for _, format := range formats {
		printer, err := report.New(report.Options{Format: format, Context: -1, MaxLength: 60000})
		check(f.t, err)
		check(f.t, printer.Print(&stdout, &stderr, []report.Result{result}))
	}
	return stdout.String() + stderr.String()
}

func firstDifference(a, b string) string {
	first, second := strings.Split(a, "\n"), strings.Split(b, "\n")
	i := 0
	for i < min(len(first), len(second)) && first[i] == second[i] {
		i++
	}
	around := func(lines []string) string { return strings.Join(lines[max(0, i-2):min(len(lines), i+3)], "\n") }
	return around(first) + "\n--- against\n" + around(second)
}
