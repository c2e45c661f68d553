package e2e

import (
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/distribution/distribution/v3/configuration"
	_ "github.com/distribution/distribution/v3/registry/auth/htpasswd"
	"github.com/distribution/distribution/v3/registry/handlers"
	_ "github.com/distribution/distribution/v3/registry/storage/driver/inmemory"
	"github.com/sirupsen/logrus"
	"golang.org/x/crypto/bcrypt"
)

const credentials = " --username user --password hunter22"

// registry returns the handler of the reference registry, behind a login.
func (u user) registry() http.Handler {
	u.t.Helper()
	logrus.SetOutput(io.Discard)
	hash, err := bcrypt.GenerateFromPassword([]byte("hunter22"), bcrypt.MinCost)
	must(u.t, err)
	u.write("htpasswd", "user:"+string(hash)+"\n")
	config := &configuration.Configuration{
		Storage: configuration.Storage{"inmemory": nil, "maintenance": {"uploadpurging": map[any]any{"enabled": false}}},
		Auth:    configuration.Auth{"htpasswd": {"realm": "test", "path": filepath.Join(u.Dir, "htpasswd")}},
	}
	config.Tags.MaxTags = 100
	return handlers.NewApp(context.Background(), config)
}

// publish packages three versions of the chart; the first is signed.
func (u user) publish() {
	u.t.Helper()
	u.pgpKey()
	u.run(0, "gpg --output secring.gpg --export-secret-keys")
	u.run(0, "gpg --output pubring.gpg --export")
	u.write("chart/templates/version.yaml", configMap("version", "  version: v{{ .Chart.Version }}\n"))
	u.run(0, "helm package chart -d repo --version 1.0.0 --sign --key test --keyring secring.gpg")
	u.run(0, "helm package chart -d repo --version 1.2.0")
	u.run(0, "helm package chart -d repo --version 2.0.0-rc.1")
}

func (u user) trust(server *httptest.Server) {
	u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
}

const diffChart = "helm secrets-diff upgrade app --dry-run --detailed-exitcode "

func (u user) finds(version, arguments string) {
	u.t.Helper()
	contains(u.t, u.run(2, diffChart+arguments).Stdout, "version: v"+version+"\n")
}

func (u user) cannotLoad(arguments string) {
	u.t.Helper()
	result := u.run(1, diffChart+arguments)
	contains(u.t, result.Stderr, "cannot load chart "+strings.Fields(arguments)[0])
	lacks(u.t, result.Stdout+result.Stderr, "hunter22", "has been")
}

func TestChartRepository(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newUser(t, major)
		u.publish()
		files := http.FileServer(http.Dir(filepath.Join(u.Dir, "repo")))
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "hunter22" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			files.ServeHTTP(w, r)
		}))
		defer server.Close()
		u.trust(server)
		u.run(0, "helm repo index repo --url", server.URL)

		u.finds("1.2.0", "repo/app-1.2.0.tgz")
		u.finds("1.0.0", "repo/app-1.0.0.tgz --verify --keyring pubring.gpg")
		u.cannotLoad("repo/app-1.2.0.tgz --verify --keyring pubring.gpg")
		u.finds("1.0.0", server.URL+"/app-1.0.0.tgz --insecure-skip-tls-verify"+credentials)
		u.cannotLoad(server.URL + "/app-1.0.0.tgz" + credentials)
		u.finds("1.2.0", "app --ca-file ca.pem --repo "+server.URL+credentials)
		u.cannotLoad("app --ca-file ca.pem --repo " + server.URL)

		u.run(0, "helm repo add stored "+server.URL+credentials+" --ca-file", filepath.Join(u.Dir, "ca.pem"))
		u.finds("1.2.0", "stored/app")
		u.finds("2.0.0-rc.1", "stored/app --devel")
		u.finds("1.0.0", "stored/app --version ~1.0 --verify --keyring pubring.gpg")
		u.cannotLoad("stored/app --verify --keyring pubring.gpg")
		u.cannotLoad("stored/app --version 9")
		u.cannotLoad("unknown/app")
		u.write("repo/app-1.0.0.tgz", u.read("repo/app-1.2.0.tgz"))
		u.cannotLoad("stored/app --version 1.0.0 --verify --keyring pubring.gpg")
	})
}

func TestRegistry(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newUser(t, major)
		u.publish()
		registry := u.registry()
		plain, secure := httptest.NewServer(registry), httptest.NewTLSServer(registry)
		defer plain.Close()
		defer secure.Close()
		u.trust(secure)
		host := plain.Listener.Addr().String()
		pushed := u.run(0, "helm push repo/app-1.0.0.tgz oci://"+host+" --plain-http"+credentials)
		digest := regexp.MustCompile(`sha256:\w+`).FindString(pushed.Stdout + pushed.Stderr)
		u.run(0, "helm push repo/app-1.2.0.tgz oci://"+host+" --plain-http"+credentials)

		chart := "oci://" + host + "/app"
		u.cannotLoad(chart + " --plain-http")
		u.finds("1.2.0", chart+" --plain-http"+credentials)
		u.finds("1.2.0", "oci://"+secure.Listener.Addr().String()+"/app --ca-file ca.pem"+credentials)
		u.cannotLoad("oci://" + secure.Listener.Addr().String() + "/app" + credentials)

		u.run(0, "helm registry login "+host+" --plain-http"+credentials)
		u.finds("1.0.0", chart+" --plain-http --version <1.1")
		u.finds("1.0.0", chart+"@"+digest+" --plain-http")
		u.finds("1.0.0", chart+" --plain-http --version 1.0.0 --verify --keyring pubring.gpg")
		u.cannotLoad(chart + " --plain-http --version 1.2.0 --verify --keyring pubring.gpg")
		u.cannotLoad(chart + "-missing --plain-http")
	})
}

// TestArgoCD runs the manual's generate command as Argo CD's sidecar would.
func TestArgoCD(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newUser(t, major)
		u.write("chart/templates/versions.yaml", configMap("versions",
			`  kube: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has "b/v1/Kind" }}`))
		u.run(0, "helm package chart")
		server := httptest.NewServer(u.registry())
		defer server.Close()
		host := server.Listener.Addr().String()
		u.run(0, "helm registry login "+host+" --plain-http"+credentials)
		u.run(0, "helm push app-1.0.0.tgz oci://"+host+" --plain-http")
		u.seal("secrets.yaml", password("first-Pw1"))
		for _, name := range []string{"one", "two", "three"} {
			u.write("helmfile.d/"+name+".yaml", "helmDefaults: {plainHttp: true}\nreleases: [{name: "+name+
				", chart: 'oci://"+host+"/app', version: 1.0.0, values: [../secrets.yaml]}]")
		}
		argo := u.with("ARGOCD_APP_NAME=app", "ARGOCD_APP_NAMESPACE=production", "KUBE_VERSION=1.29.3",
			"KUBE_API_VERSIONS=a/v1,b/v1/Kind", "KUBECONFIG="+u.Path("none"), "HELMFILE_HELM_BINARY=helm-sops")
		generate := regexp.MustCompile(`args: \['(helmfile .*)'\]`).FindStringSubmatch(manual(t, "docs/argocd.md"))[1]

		// argo-cd-helmfile adds the versions itself, to every call of Helm.
		for _, more := range []string{"", " --args '--kube-version=1.29.3 --api-versions=b/v1/Kind'"} {
			u.run(0, "rm -rf", u.Path("cache"), u.Path(".cache"))
			manifests := argo.run(0, "sh -c", generate+more).Stdout
			if strings.Count(manifests, "kube: v1.29.3 true") != 3 || strings.Count(manifests, "app:first-Pw1@") != 3 {
				t.Errorf("wrong manifests:\n%s", manifests)
			}
			for document := range strings.SplitSeq(manifests, "---\n") {
				if strings.TrimSpace(document) != "" && !strings.HasPrefix(document, "# Source: ") {
					t.Errorf("not a manifest: %q", document)
				}
			}
		}
		if failed := argo.with("SOPS_AGE_KEY_FILE=nothing").run(1, "sh -c", generate); strings.TrimSpace(failed.Stdout) != "" {
			t.Errorf("a failure printed %q", failed.Stdout)
		}
		contains(t, argo.run(0, "helm-sops diff upgrade app ./chart --dry-run").Stdout, "kube: v1.29.3 true")
		contains(t, argo.run(0, "helm-sops template ./chart --kube-version 1.30.0").Stdout, "kube: v1.30.0 true")
		lacks(t, argo.with("ARGOCD_APP_NAME=").run(0, "helm-sops template ./chart").Stdout, "v1.29.3")
	})
}
