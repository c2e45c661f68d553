package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"helm-secrets-diff/internal/e2e/testbed"
)

type fault struct {
	serve func(w http.ResponseWriter, r *http.Request)
	// cause is what the message must say, in one of these ways.
	cause []string
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

var faults = map[string]fault{
	"hangs": {hang, []string{"timed out", "Timeout", "deadline exceeded"}},
	"429":   {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }, []string{"429"}},
	"500":   {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }, []string{"500"}},
	"cut short": {func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", "1000")
		fmt.Fprint(w, `{"kind": "SecretList", "items": []`)
	}, []string{"cut short", "EOF", "stream error"}},
}

func (f fault) check(t *testing.T, result testbed.Result) {
	t.Helper()
	for _, cause := range f.cause {
		if strings.Contains(result.Stderr, cause) && result.Stdout == "" {
			return
		}
	}
	t.Errorf("want one of %q and no output, got %s", f.cause, result)
}

// through sends the user's requests through a proxy.
func (u user) through(intercept func(http.ResponseWriter, *http.Request, http.Handler)) user {
	u.t.Helper()
	proxy := testbed.Proxy(cluster.URL, intercept)
	u.t.Cleanup(proxy.Close)
	path := filepath.Join(u.t.TempDir(), "kubeconfig")
	must(u.t, os.WriteFile(path, cluster.Kubeconfig(proxy.URL, u.Namespace), 0o600))
	return u.with("KUBECONFIG=" + path)
}

func (u user) leftNothing() {
	u.t.Helper()
	if left, _ := os.ReadDir(u.Path("tmp")); len(left) > 0 {
		u.t.Errorf("left behind: %v", left)
	}
}

const classified = " --detailed-exitcode --exit-codes extended"

// flags shorten the wait for a hang only: on a busy machine, a short timeout
// could end the other faults first.
func (f fault) flags() string {
	if slices.Contains(f.cause, "timed out") {
		return classified + " --request-timeout 2s"
	}
	return classified
}

func TestAPIServerFaults(t *testing.T) {
	t.Parallel()
	u := newUser(t, 4)
	u.write("chart/templates/lookup.yaml", `{{ $_ := lookup "v1" "ServiceAccount" .Release.Namespace "looked-up" }}`)
	u.run(0, "helm install app ./chart")
	const upgrade = "helm secrets-diff upgrade app ./chart --install --set replicas=2"
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for request, command := range map[string]string{
				"GET /secrets": upgrade, "GET app.v1": upgrade, "GET /apis": upgrade, "GET /looked-up": upgrade,
				"PATCH /deployments/app": upgrade, "GET /deployments/app": "helm secrets-diff drift app",
			} {
				method, path, _ := strings.Cut(request, " ")
				faulty := u.in(t).through(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					if r.Method == method && strings.HasSuffix(r.URL.Path, path) {
						next = http.HandlerFunc(f.serve)
					}
					next.ServeHTTP(w, r)
				})
				f.check(t, faulty.run(14, command+f.flags()))
			}
			u.in(t).leftNothing()
		})
	}
}

func TestRegistryAndKeyServiceFaults(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, address string, f fault) {
		u := newUser(t, 4).with("VAULT_TOKEN=test", "VAULT_MAX_RETRIES=0")
		diff := "helm secrets-diff upgrade app --dry-run" + f.flags()
		f.check(t, u.run(12, diff+" --plain-http --version 1.0.0 oci://"+address+"/app"))
		f.check(t, u.run(12, diff+" app --repo http://"+address))

		u.seal("secrets.yaml", password("first-Pw1"))
		vault := "sops:\n    hc_vault: [{vault_address: 'http://" + address + "', engine_path: sops, key_name: key, created_at: '2020-01-01T00:00:00Z', enc: 'vault:v1:x'}]\n"
		u.write("secrets.yaml", strings.Replace(u.read("secrets.yaml"), "sops:\n", vault, 1))
		f.check(t, u.with("SOPS_AGE_KEY_FILE=nothing").run(11, diff+" ./chart -f secrets.yaml"))
		u.leftNothing()
	}
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(http.HandlerFunc(f.serve))
			defer server.Close()
			check(t, server.Listener.Addr().String(), f)
		})
	}
	t.Run("refuses", func(t *testing.T) { check(t, "127.0.0.1:1", fault{cause: []string{"refused"}}) })
}

// This one is not parallel: every other diff would see the broken API.
func TestUnavailableAggregatedAPIIsAWarning(t *testing.T) {
	u := newUser(t, 4)
	u.run(0, "helm install app ./chart")
	u.write("api.yaml", `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.down.example.com},
  spec: {group: down.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {name: none, namespace: default}}}`)
	u.run(0, "kubectl apply -f api.yaml")
	warns := func() bool {
		return strings.Contains(u.run(0, "helm secrets-diff upgrade app ./chart --detailed-exitcode").Stderr, "unavailable APIs: down.example.com/v1")
	}
	eventually(t, "the diff warns", warns)
	u.run(0, "kubectl delete -f api.yaml")
	eventually(t, "the API is gone", func() bool { return !warns() })
}

func TestRunawayInput(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newUser(t, major)
		const diff = "helm-sops diff upgrade app ./chart --dry-run" + classified
		u.write("chart/templates/tpl.yaml", configMap("tpl", "  a: {{ tpl .Values.x . | quote }}\n"))
		u.write("loop.yaml", `x: "{{ tpl .Values.x . }}"`)
		var helpers strings.Builder
		for i := range 3000 {
			fmt.Fprintf(&helpers, `{{ define "helper%d" }}{{ end }}`, i)
		}
		for _, helpers := range []string{"", helpers.String()} {
			u.write("chart/templates/_helpers.tpl", helpers)
			command := u.command(diff + " -f loop.yaml")
			if result := testbed.Run(command); result.Code != 13 || !strings.Contains(result.Stderr, "recursed without end") {
				t.Errorf("got %s", result)
			}
			if peak := testbed.PeakMemory(command); peak > 1<<30 {
				t.Errorf("peak memory is %d MB", peak>>20)
			}
		}

		u.write("hungry.yaml", `x: '{{ $all := list }}{{ range until 1000 }}{{ $all = append $all (repeat 10000000 "x") }}{{ end }}'`)
		contains(t, u.with("HELM_SECRETS_DIFF_MAX_MEMORY_MB=300").run(70, diff+" -f hungry.yaml").Stderr, "out of memory")
		u.write("huge.yaml", `x: '{{ repeat 17000000 "x" }}'`)
		contains(t, u.run(13, diff+" -f huge.yaml").Stderr, "larger than the limit of 16 MiB")

		aliases := "a0: &a0 [x]\n"
		for i := 1; i < 12; i++ {
			aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
		}
		u.write("aliases.yaml", aliases)
		contains(t, u.run(11, diff+" -f aliases.yaml").Stderr, "aliases expand")
		u.write("deep.yaml", "a: "+strings.Repeat("[", 300)+strings.Repeat("]", 300))
		contains(t, u.run(11, diff+" -f deep.yaml").Stderr, "nested more than 200")
		contains(t, u.run(11, diff+" -f /dev/zero").Stderr, "larger than the limit of 64 MiB")
	})
}

func TestSignals(t *testing.T) {
	t.Parallel()
	// stuck returns a user whose API server hangs, and says when a request arrives and when its sender is gone.
	stuck := func(t *testing.T) (u user, arrived, gone chan struct{}) {
		arrived, gone = make(chan struct{}, 100), make(chan struct{}, 100)
		return newUser(t, 4).through(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			arrived <- struct{}{}
			hang(w, r)
			gone <- struct{}{}
		}), arrived, gone
	}
	const arguments = " upgrade app ./chart --detailed-exitcode --request-timeout 1h --report-file report.json"
	for signal, want := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGQUIT: 1, syscall.SIGABRT: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			u, arrived, _ := stuck(t)
			command := u.command("sh -c", "ulimit -c unlimited; exec helm-sops diff"+arguments)
			must(t, command.Start())
			<-arrived
			must(t, command.Process.Signal(signal))
			if err := command.Wait(); command.ProcessState.ExitCode() != want || command.ProcessState.Sys().(syscall.WaitStatus).CoreDump() {
				t.Errorf("want exit %d and no core dump, got %v", want, err)
			}
			contains(t, u.read("report.json"), `"verdict": "error"`)
			u.leftNothing()
		})
	}
	t.Run("Helm is killed", func(t *testing.T) {
		u, arrived, gone := stuck(t)
		command := u.command("helm secrets-diff" + arguments)
		must(t, command.Start())
		<-arrived
		must(t, command.Process.Kill())
		_ = command.Wait()
		eventually(t, "the plugin has ended", func() bool { return len(gone) > 0 })
	})
}

func TestSideBySideRunsAgree(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newUser(t, major)
		u.write("chart/templates/random.yaml", configMap("random", "  a: {{ randAlpha 9 }}\n  b: '{{ now | unixEpoch }}'\n"))
		u.seal("secrets.yaml", password("first-Pw1"))
		u.run(0, "helm-sops install app ./chart -f secrets.yaml")
		u.seal("secrets.yaml", password("second-Pw2"))
		u.write("chart/templates/random.yaml", strings.Replace(u.read("chart/templates/random.yaml"), "now", `now | dateModify "1h"`, 1))
		results := make([]testbed.Result, 24)
		var workers sync.WaitGroup
		for worker := range 8 {
			workers.Go(func() {
				for i := worker; i < len(results); i += 8 {
					results[i] = u.try("helm secrets-diff upgrade app ./chart -f secrets.yaml --detailed-exitcode")
				}
			})
		}
		workers.Wait()
		for _, result := range results {
			if result.Code != 2 || result != results[0] {
				t.Fatalf("%s\ndiffers from\n%s", result, results[0])
			}
		}
	})
}
