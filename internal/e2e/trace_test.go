package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// need skips a test without a system program. CI installs them, and must not skip.
func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

// trace is the programs that a command started, and its writes with their targets.
type trace struct{ started, fileWrites []string }

var writeToFile = regexp.MustCompile(`write\w*\(\d+</`)

func (u user) trace(code int, line string) trace {
	u.t.Helper()
	need(u.t, "strace")
	if os.Geteuid() != 0 {
		u.t.Skip("only root can trace a process that forbids core dumps")
	}
	log := filepath.Join(u.t.TempDir(), "trace")
	u.run(code, "strace -f -y -v -s 1000000 --seccomp-bpf -e trace=execve,write,writev,pwrite64,pwritev -o "+log+" "+line)
	content, err := os.ReadFile(log)
	must(u.t, err)
	var tr trace
	for call := range strings.Lines(string(content)) {
		if strings.Contains(call, "execve(") {
			tr.started = append(tr.started, call)
		} else if writeToFile.MatchString(call) && !strings.Contains(call, "</memfd:") {
			tr.fileWrites = append(tr.fileWrites, call)
		}
	}
	return tr
}

func TestDiffStartsNothingAndWritesNothing(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newUser(t, major)
		u.seal("secrets.yaml", password("first-Pw1"))
		u.run(0, "helm-sops install app ./chart -f secrets.yaml")
		u.seal("secrets.yaml", password("second-Pw2"))
		const arguments = " upgrade app ./chart -f secrets.yaml --detailed-exitcode -o dyff"
		for command, processes := range map[string]int{"helm secrets-diff": 2, "helm-sops diff": 1} {
			tr := u.trace(2, command+arguments)
			if len(tr.started) != processes || len(tr.fileWrites) > 0 {
				t.Errorf("%s started %d programs, want %d, and wrote %q", command, len(tr.started), processes, tr.fileWrites)
			}
		}
	})
}

func TestHelmfileApplyThroughWrapperWritesNoPlaintext(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newUser(t, major).with("HELMFILE_HELM_BINARY=helm-sops")
		u.run(0, "helm secrets-diff link")
		u.seal("secrets.yaml", password("first-Pw1"))
		u.write("helmfile.yaml", "releases: [{name: app, namespace: "+u.Namespace+", chart: ./chart, values: [secrets.yaml]}]")
		tr := u.trace(0, "helmfile apply")
		lacks(t, strings.Join(append(tr.fileWrites, tr.started...), ""), "first-Pw1", "Zmlyc3QtUHcx")
		contains(t, u.run(0, "kubectl get configmap app -o yaml").Stdout, "first-Pw1")

		// The trace does see plaintext where there is some: helmfile writes its secrets: to disk.
		u.write("helmfile.yaml", strings.Replace(u.read("helmfile.yaml"), "values:", "secrets:", 1))
		contains(t, strings.Join(u.trace(0, "helmfile diff").fileWrites, ""), "first-Pw1")
	})
}
