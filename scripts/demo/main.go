// Command demo deploys the example to a throwaway API server, rotates its
// secret, and shows the diff.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"helm-secrets-diff/internal/e2e/testbed"
)

func main() {
	if err := demo(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func demo() error {
	dir, err := os.MkdirTemp("", "secrets-diff-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Println("# Starting a throwaway API server and Helm home")
	cluster, err := testbed.StartCluster(filepath.Join(dir, "cluster"))
	if err != nil {
		return err
	}
	defer cluster.Stop()
	home, err := cluster.NewHome(filepath.Join(dir, "work"), 4, "default")
	if err := errors.Join(err, os.CopyFS(filepath.Join(dir, "work"), os.DirFS(filepath.Join(testbed.Root(), "testdata", "example")))); err != nil {
		return err
	}
	home.Env = append(home.Env, "CHECKOUT="+testbed.Root())

	const (
		encrypt = "helm secrets-diff encrypt -i secrets.yaml"
		diff    = "helm secrets-diff upgrade app ./chart -f values.yaml -f secrets.yaml --detailed-exitcode"
	)
	for _, step := range []struct {
		title, command string
		code           int
	}{
		{"Install the plugin", `helm plugin install "$CHECKOUT"`, 0},
		{"Encrypt a password", `printf 'db:\n  password: first-%s\n' $$ > secrets.yaml && ` + encrypt, 0},
		{"Deploy, decrypting in memory", "helm secrets-diff exec install app ./chart -f values.yaml -f secrets.yaml | grep STATUS", 0},
		{"Nothing has changed", diff, 0},
		{"Rotate the password", `printf 'db:\n  password: second-%s\n' $$ > secrets.yaml && ` + encrypt, 0},
		{"Preview that, with a new database host", diff + " --set db.host=db-b -C2", 2},
	} {
		fmt.Printf("\n# %s\n$ %s\n", step.title, step.command)
		command := home.Command("sh", "-c", step.command)
		command.Stdout, command.Stderr = os.Stdout, os.Stdout
		if err := command.Run(); command.ProcessState == nil {
			return err
		}
		code := command.ProcessState.ExitCode()
		fmt.Println("exit code:", code)
		if code != step.code {
			return fmt.Errorf("expected exit code %d", step.code)
		}
	}
	return nil
}
