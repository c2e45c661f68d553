// Package e2e tests the installed plugin as a user would: under real Helm 3
// and 4, helmfile and sops, against a real API server.
//
// It may import e2e.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"helm-secrets-diff/internal/e2e/testbed"
)

var (
	cluster *testbed.Cluster
	// pluginDir is the checkout, with a fresh build in bin/.
	pluginDir = testbed.Root()
	// installedDir is the plugin that the scripts run.
	installedDir = pluginDir
	namespaces   atomic.Int64
	majors       = []int{3, 4}
)

func TestMain(m *testing.M) {
	code, err := runWithCluster(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func runWithCluster(m *testing.M) (int, error) {
	if out, err := exec.Command("sh", filepath.Join(pluginDir, "scripts", "build.sh")).CombinedOutput(); err != nil {
		return 1, fmt.Errorf("%w: %s", err, out)
	}
	dir, err := os.MkdirTemp("", "secrets-diff-e2e-")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(dir)
	if os.Getenv("E2E_RACE") != "" {
		if installedDir, err = buildWithRaceDetector(filepath.Join(dir, "race")); err != nil {
			return 1, err
		}
	}
	if cluster, err = testbed.StartCluster(dir); err != nil {
		return 1, err
	}
	defer cluster.Stop()
	return m.Run(), nil
}

func buildWithRaceDetector(dir string) (string, error) {
	build := exec.Command("sh", "-ec", `CGO_ENABLED=1 go build -race -o "$0/bin/helm-secrets-diff" ./cmd/helm-secrets-diff
		cp plugin.yaml "$0" && "$0/bin/helm-secrets-diff" --as=setup`, dir)
	build.Dir, build.Stderr = pluginDir, os.Stderr
	return dir, build.Run()
}

// newHome makes a home with its own namespace and, unless dir has a chart, the example's.
func newHome(dir string, major int) (*testbed.Home, error) {
	home, err := cluster.NewHome(dir, major, fmt.Sprint("t", namespaces.Add(1)))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, "chart", "Chart.yaml")); err != nil {
		if err := os.CopyFS(filepath.Join(dir, "chart"), os.DirFS(filepath.Join(pluginDir, "testdata", "example", "chart"))); err != nil {
			return nil, err
		}
	}
	return home, home.Do("kubectl", "create", "namespace", home.Namespace)
}

// user is a home whose failures end the test.
type user struct {
	*testbed.Home
	t *testing.T
}

// newcomer has Helm, but not the plugin.
func newcomer(t *testing.T, major int) user {
	t.Helper()
	// t.TempDir's long names would overflow the path of gpg-agent's socket.
	dir, err := os.MkdirTemp("", "e2e-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	home, err := newHome(dir, major)
	must(t, err)
	return user{home, t}
}

func newUser(t *testing.T, major int) user {
	t.Helper()
	u := newcomer(t, major)
	must(t, u.AddPlugin(pluginDir))
	return u
}

// in returns the same user for a subtest.
func (u user) in(t *testing.T) user { return user{u.Home, t} }

// with returns the same user with more variables.
func (u user) with(variables ...string) user {
	home := *u.Home
	home.Env = slices.Concat(home.Env, variables)
	return user{&home, u.t}
}

func eachMajor(t *testing.T, test func(t *testing.T, major int)) {
	t.Parallel()
	for _, major := range majors {
		t.Run(fmt.Sprint("helm", major), func(t *testing.T) {
			t.Parallel()
			test(t, major)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// command prepares a line whose words are separated by spaces, and more words as they are.
func (u user) command(line string, more ...string) *exec.Cmd {
	words := append(strings.Fields(line), more...)
	return u.Command(words[0], words[1:]...)
}

func (u user) try(line string, more ...string) testbed.Result {
	return testbed.Run(u.command(line, more...))
}

// run expects an exit code.
func (u user) run(code int, line string, more ...string) testbed.Result {
	u.t.Helper()
	result := u.try(line, more...)
	if result.Code != code {
		u.t.Fatalf("%s %s: want exit %d, got %s", line, strings.Join(more, " "), code, result)
	}
	return result
}

func (u user) write(name, content string) {
	u.t.Helper()
	must(u.t, u.Write(name, content))
}

func (u user) read(name string) string {
	u.t.Helper()
	content, err := os.ReadFile(filepath.Join(u.Dir, name))
	must(u.t, err)
	return string(content)
}

// seal writes a file that the sops command has encrypted.
func (u user) seal(name, content string) {
	u.t.Helper()
	u.write(name, content)
	u.run(0, "sops encrypt -i "+name)
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func password(value string) string { return "db:\n  password: " + value + "\n" }

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n" + data
}
