//go:build unix

package supervise

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"testing"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/support/parallel"
)

func recurse(n int) int { return recurse(n+1) + 1 } //nolint:staticcheck // It is meant to overflow.

// Left alone, Go would exit 2 on each of these.
var crashes = map[string]func(){
	"panic in a library's goroutine": func() {
		go panic("boom")
		select {}
	},
	"stack overflow": func() {
		debug.SetMaxStack(1 << 20)
		fmt.Println(recurse(0))
	},
	"fatal error": func() { new(sync.Mutex).Unlock() },
}

func TestCrashIsNeverAVerdict(t *testing.T) {
	if name := os.Getenv("CRASH"); name != "" {
		Run(false, func(context.Context) (bool, error) {
			crashes[name]()
			return true, nil
		})
		return
	}
	for name := range crashes {
		child := exec.Command(os.Args[0], "-test.run=^TestCrashIsNeverAVerdict$")
		child.Env = append(os.Environ(), "CRASH="+name, "GOTRACEBACK=none")
		err := child.Run()
		if status := child.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGABRT || status.CoreDump() {
			t.Errorf("%s: want SIGABRT without a core dump, got %v", name, err)
		}
	}
}

func TestPanicInOurGoroutinesIsAFailureWithoutItsValue(t *testing.T) {
	crash := func(int) (int, error) { panic("hunter" + "22") }
	for name, work := range map[string]func() (int, error){
		"main":  func() (int, error) { return crash(0) },
		"Start": func() (int, error) { return parallel.Start(func() (int, error) { return crash(0) }).Wait() },
		"Map": func() (int, error) {
			_, err := parallel.Map([]int{1, 2}, 2, crash)
			return 0, err
		},
	} {
		outcome := Run(false, func(context.Context) (bool, error) {
			_, err := work()
			return true, err
		})
		if exit.Standard.Code(outcome) != 1 || strings.Contains(outcome.Err.Error(), "hunter22") {
			t.Errorf("%s: got %+v", name, outcome)
		}
	}
}
