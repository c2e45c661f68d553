package helmwrapper

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/term"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/support/parallel"
)

// runChild runs Helm where this process has to stay, and passes signals on.
func (w Wrapper) runChild(args []string, signals <-chan os.Signal) error {
	child := exec.Command(string(w.Helm), args...)
	child.Env = w.environment
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, w.Stdout, os.Stderr
	if err := child.Start(); err != nil {
		return cannotStart(w.Helm, err)
	}
	ended := parallel.Start(func() (struct{}, error) { return struct{}{}, child.Wait() })
	for {
		select {
		case received := <-signals:
			// A terminal has sent its interrupt to Helm as well.
			if received != os.Interrupt || !term.IsTerminal(int(os.Stdin.Fd())) {
				_ = child.Process.Signal(received)
			}
		case <-ended.Done():
			_, err := ended.Wait()
			failed, ok := errors.AsType[*exec.ExitError](err)
			if !ok {
				return err
			}
			if status, ok := failed.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				const shellSignalBase = 128
				return exit.Forwarded(shellSignalBase + int(status.Signal()))
			}
			return exit.Forwarded(failed.ExitCode())
		}
	}
}
