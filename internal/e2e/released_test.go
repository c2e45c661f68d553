package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// What earlier releases wrote is kept in testdata/released, a folder for each.

var recordWith = flag.String("record-with", "", "a built checkout of a release, whose reports TestReleasedReports then records")

func released(parts ...string) string {
	return filepath.Join(append([]string{pluginDir, "testdata", "released", "6e801df"}, parts...)...)
}

// keepsFields fails unless now has each field of then, with the same value.
func keepsFields(t *testing.T, at string, then, now json.RawMessage) {
	t.Helper()
	var thenFields, nowFields map[string]json.RawMessage
	var thenItems, nowItems []json.RawMessage
	switch {
	case json.Unmarshal(then, &thenFields) == nil && json.Unmarshal(now, &nowFields) == nil:
		for name, value := range thenFields {
			keepsFields(t, at+"."+name, value, nowFields[name])
		}
	case json.Unmarshal(then, &thenItems) == nil && json.Unmarshal(now, &nowItems) == nil && len(thenItems) == len(nowItems):
		for i := range thenItems {
			keepsFields(t, fmt.Sprint(at, "[", i, "]"), thenItems[i], nowItems[i])
		}
	case strings.HasSuffix(at, ".time"):
		must(t, json.Unmarshal(now, new(time.Time)))
	case !bytes.Equal(then, now):
		t.Errorf("%s was %s, and is %s", at, then, now)
	}
}

func TestReleasedReports(t *testing.T) {
	t.Parallel()
	u := newcomer(t, 4)
	must(t, u.AddPlugin(cmp.Or(*recordWith, pluginDir)))
	u.run(0, "kubectl create namespace released")
	u.seal("one.yaml", password("first-Pw1"))
	u.seal("two.yaml", password("second-Pw2"))
	u.write("chart/templates/extra.yaml", configMap("removed", "  a: b\n"))
	u.run(0, "helm-sops install app ./chart -n released -f one.yaml")
	check := func(name string, code int, line string) {
		u.run(code, "helm secrets-diff "+line+" -n released --detailed-exitcode --exit-codes extended --report-file report.json")
		if *recordWith != "" {
			must(t, os.WriteFile(released(name), []byte(u.read("report.json")), 0o644))
		}
		then, err := os.ReadFile(released(name))
		must(t, err)
		keepsFields(t, name, then, json.RawMessage(u.read("report.json")))
	}
	check("unchanged.json", 0, "upgrade app ./chart -f one.yaml")
	u.write("chart/templates/extra.yaml", configMap("added", "  a: b\n"))
	check("changed.json", 2, "upgrade app ./chart -f two.yaml")
	check("error.json", 15, "upgrade absent ./chart")
	u.run(0, "kubectl -n released set image deployment/app app=app:hotfix")
	check("drifted.json", 2, "drift app")
}

// The state is that of a plugins directory after 'link --replace'. Only the
// links to the program are missing from it, as they hold an absolute path.
func TestReleasedCompanions(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newUser(t, major)
		plugins := u.Path("data/plugins")
		must(t, os.CopyFS(plugins, os.DirFS(released("plugins"))))
		for _, role := range []string{"diff", "secrets", "getter"} {
			must(t, os.Symlink(filepath.Join(plugins, "secrets-diff", "bin", "helm-secrets-diff"), filepath.Join(plugins, "secrets-diff-as-"+role, "helm-secrets-diff")))
		}
		u.seal("secrets.yaml", password("first-Pw1"))
		contains(t, u.run(0, "helm secrets decrypt secrets.yaml").Stdout, "first-Pw1")
		contains(t, u.run(0, "helm template app ./chart -f secrets://secrets.yaml").Stdout, "app:first-Pw1@")
		contains(t, u.run(0, "helm diff upgrade app ./chart --install -f secrets://secrets.yaml").Stdout, "<secret db.password>")

		u.run(0, "helm secrets-diff unlink")
		contains(t, u.run(0, "helm diff").Stdout, "their diff")
		contains(t, u.run(0, "helm secrets").Stdout, "their secrets")
		if left := u.run(0, "ls -A", plugins).Stdout; left != "helm-diff\nhelm-secrets\nsecrets-diff\n" {
			t.Errorf("the plugins are\n%s", left)
		}
	})
}
