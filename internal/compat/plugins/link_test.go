package plugins

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestLinkAndUnlink(t *testing.T) {
	const ours = "secrets-diff-as-diff secrets-diff-as-getter secrets-diff-as-secrets"
	for _, c := range []struct {
		name, manifest string
		replace        bool
		// linked is the directory after Link, which must fail if it lacks ours.
		linked string
	}{
		{"an unrelated plugin", "name: unittest", false, "other " + ours},
		{"a broken manifest", "name: [", false, "other " + ours},
		{"helm-diff", "name: diff", false, "other"},
		{"helm-diff, replaced", "name: diff", true, keptDirectory + " " + ours},
		{"Helm 3's getter", "{name: x, downloaders: [{protocols: [secrets]}]}", false, "other"},
		{"Helm 4's getter, replaced", "{name: x, config: {protocols: [secrets]}}", true, keptDirectory + " " + ours},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := Plugins{Home: t.TempDir(), Binary: os.Args[0], Log: io.Discard}
			if err := os.CopyFS(p.Home, fstest.MapFS{"other/plugin.yaml": {Data: []byte(c.manifest)}}); err != nil {
				t.Fatal(err)
			}
			expect := func(step string, err error, fails bool, want string) {
				t.Helper()
				got, _ := fs.Glob(os.DirFS(p.Home), "*")
				if (err != nil) != fails || strings.Join(got, " ") != want {
					t.Fatalf("%s: got %v, %v; want %s", step, got, err, want)
				}
			}
			refused := !strings.Contains(c.linked, ours)
			expect("refresh", p.Refresh(), false, "other")
			expect("link", p.Link(c.replace), refused, c.linked)
			expect("link again", p.Link(false), refused, c.linked)
			expect("unlink", p.Unlink(), false, "other")
			if manifest, _ := os.ReadFile(filepath.Join(p.Home, "other", "plugin.yaml")); string(manifest) != c.manifest {
				t.Errorf("the other manifest is now %q", manifest)
			}
		})
	}
}
