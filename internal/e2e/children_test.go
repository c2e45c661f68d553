package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// stubborn is a program that leaves a grandchild, and outlasts SIGTERM. Both note their ids.
const stubborn = `#!/bin/sh
sleep 600 >/dev/null 2>&1 &
trap '' TERM
echo $$ $! > "$HOME/../started.tmp" && mv "$HOME/../started.tmp" "$HOME/../started"
exec sleep 600 >/dev/null 2>&1
`

func (u user) waitUntilStubbornEnds() {
	u.t.Helper()
	for pid := range strings.FieldsSeq(u.read("started")) {
		eventually(u.t, "process "+pid+" has ended", func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func TestChildrenEndWithTheRun(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		prepare := func(t *testing.T) user {
			u := newUser(t, major)
			u.write("slow/run", stubborn)
			must(t, os.Chmod(filepath.Join(u.Dir, "slow", "run"), 0o755))
			return u
		}
		t.Run("a post-renderer, on a signal", func(t *testing.T) {
			u, renderer := prepare(t), "./slow/run"
			if major == 4 {
				u.write("slow/plugin.yaml", `{apiVersion: v1, name: slow, version: 1.0.0, type: postrenderer/v1, runtime: subprocess,
  runtimeConfig: {platformCommand: [{command: "${HELM_PLUGIN_DIR}/run"}]}}`)
				u.run(0, "helm plugin install ./slow")
				renderer = "slow"
			}
			command := u.command("helm-sops diff upgrade app ./chart --install --post-renderer " + renderer)
			must(t, command.Start())
			eventually(t, "the post-renderer has started", func() bool { return u.try("test -e started").Code == 0 })
			must(t, command.Process.Signal(syscall.SIGTERM))
			_ = command.Wait()
			if code := command.ProcessState.ExitCode(); code != 143 {
				t.Errorf("exit %d", code)
			}
			u.waitUntilStubbornEnds()
		})
		t.Run("a key command, on a timeout", func(t *testing.T) {
			u := prepare(t)
			u.seal("secrets.yaml", password("first-Pw1"))
			result := u.with("SOPS_AGE_KEY_CMD=./slow/run").run(1, "helm secrets-diff decrypt secrets.yaml --request-timeout 2s")
			contains(t, result.Stderr, "cannot decrypt secrets.yaml")
			u.waitUntilStubbornEnds()
		})
		t.Run("but not the shell's reader of the output", func(t *testing.T) {
			u := prepare(t)
			u.run(0, "bash -c", "helm-sops diff version > >(sleep 1; cat > log)")
			contains(t, u.read("log"), "3.15")
		})
	})
}
