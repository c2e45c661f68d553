package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// withGo lets the install hook build, from the caches that are already warm.
func (u user) withGo() user {
	u.t.Helper()
	out, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	must(u.t, err)
	paths := strings.Split(string(out), "\n")
	must(u.t, os.Symlink(filepath.Join(paths[0], "bin", "go"), u.Path("bin/go")))
	return u.with("GOCACHE="+paths[1], "GOMODCACHE="+paths[2], "GOPROXY=off", "GOTOOLCHAIN=local")
}

// withoutGo leaves on PATH only Helm, the pinned tools and what the hooks need.
func (u user) withoutGo() user {
	u.t.Helper()
	for _, name := range []string{"sh", "dirname", "chmod", "rm", "mv", "rmdir"} {
		path, err := exec.LookPath(name)
		must(u.t, err)
		must(u.t, os.Symlink(path, u.Path("bin/"+name)))
	}
	return u.with("PATH=" + u.Path("bin"))
}

func (u user) copySource(to string) {
	u.t.Helper()
	must(u.t, os.Mkdir(filepath.Join(u.Dir, to), 0o755))
	for _, name := range []string{"plugin.yaml", "go.mod", "go.sum", "cmd", "internal", "scripts", ".gitignore"} {
		u.run(0, "cp -R", filepath.Join(pluginDir, name), to)
	}
}

func (u user) install(major int, source string) string {
	u.t.Helper()
	if major == 4 {
		return u.run(0, "helm plugin install --verify=false", source).Stderr
	}
	return u.run(0, "helm plugin install", source).Stderr
}

// mainJob is what the plugin is for, directly and through helmfile.
func (u user) mainJob() {
	u.t.Helper()
	const diff = "helm secrets-diff upgrade app ./chart -f secrets.yaml --detailed-exitcode"
	u.write("helmfile.yaml", "releases: [{name: app, namespace: "+u.Namespace+", chart: ./chart, secrets: [secrets.yaml]}]")
	u.seal("secrets.yaml", password("first-Pw1"))
	u.run(0, "helm secrets-diff exec upgrade --install app ./chart -f secrets.yaml")
	u.run(0, diff)
	u.seal("secrets.yaml", password("second-Pw2"))
	contains(u.t, u.run(2, diff).Stdout, "<secret db.password (new)>")
	u.run(0, "helm secrets-diff link")
	contains(u.t, u.run(2, "helmfile diff --detailed-exitcode").Stdout, "<secret db.password (new)>")
}

func TestInstallFromGit(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newcomer(t, major).withGo()
		u.copySource("source")
		const git = "git -C source -c user.name=test -c user.email=test@example.com "
		u.run(0, git+"init")
		u.run(0, git+"add .")
		u.run(0, git+"commit -m first")
		contains(t, u.install(major, "file://"+u.Dir+"/source"), "takes some minutes")
		u.mainJob()

		// An update builds again, and the companions follow.
		const help = "source/internal/cli/help.go"
		u.write(help, strings.Replace(u.read(help), "provided by secrets-diff", "after the update", 1))
		u.run(0, git+"commit -am second")
		u.run(0, "helm plugin update secrets-diff")
		contains(t, u.run(0, "helm secrets help").Stdout, "after the update")
		u.run(2, "helmfile diff --detailed-exitcode")
	})
}

func TestInstallWithoutBinaryOrGo(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newcomer(t, major)
		u.copySource("source")
		contains(t, u.withoutGo().run(1, "helm plugin install ./source").Stderr, "cannot build one", "install a release archive")
	})
}

func TestArchive(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	build := exec.Command("go", "run", "./scripts/dist", dist, runtime.GOOS+"/"+runtime.GOARCH)
	build.Dir, build.Stderr = pluginDir, os.Stderr
	out, err := build.Output()
	must(t, err)
	archive := strings.TrimSpace(string(out))
	content, err := os.ReadFile(archive)
	must(t, err)
	sums, err := os.ReadFile(filepath.Join(dist, "checksums.txt"))
	must(t, err)
	contains(t, string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(content), filepath.Base(archive)))
	server := httptest.NewServer(http.FileServer(http.Dir(dist)))
	t.Cleanup(server.Close)

	for _, major := range majors {
		for name, source := range map[string]string{"directory": "./unpacked", "http": server.URL + "/" + filepath.Base(archive)} {
			t.Run(fmt.Sprint("helm", major, "/", name), func(t *testing.T) {
				u := newcomer(t, major)
				if name == "directory" {
					u.run(0, "mkdir unpacked")
					u.run(0, "tar -xzf", archive, "-C", "unpacked")
				}
				u = u.withoutGo()
				lacks(t, u.install(major, source), "Building")
				u.mainJob()
				wrappers, _ := filepath.Glob(u.Path("data/plugins/*/bin/helm-sops"))
				if len(wrappers) != 1 {
					t.Errorf("wrappers: %q", wrappers)
				}
				u.run(0, "helm plugin uninstall secrets-diff")
				lacks(t, u.run(0, "helm plugin list").Stdout, "diff", "secrets")
			})
		}
	}
}
