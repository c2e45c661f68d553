package supervise

import (
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/mitchellh/go-ps"
)

// Helm, sops and client-go start post-renderers, getters, gpg and credential
// helpers without a context, so they are found by their ancestry.

// grace is how long a process may take to tidy up after SIGTERM.
const grace = time.Second

// descendants lists the processes below this one, except spared and theirs.
func descendants(spared []int) []int {
	if !mayHaveChildren() {
		return nil
	}
	processes, _ := ps.Processes()
	family := []int{os.Getpid()}
	for i := 0; i < len(family); i++ {
		for _, p := range processes {
			if p.PPid() == family[i] && !slices.Contains(spared, p.Pid()) && !slices.Contains(family, p.Pid()) {
				family = append(family, p.Pid())
			}
		}
	}
	return family[1:]
}

// endDescendants spares those that this process was born with, such as the
// reader that a shell starts for > >(tee log).
func endDescendants(inherited []int) {
	var running []*os.Process
	for _, pid := range descendants(inherited) {
		process, err := os.FindProcess(pid)
		if err != nil {
			continue
		}
		if process.Signal(syscall.SIGTERM) == nil {
			running = append(running, process)
		} else {
			_ = process.Kill() // Windows has no SIGTERM.
		}
	}
	hasEnded := func(process *os.Process) bool { return process.Signal(syscall.Signal(0)) != nil }
	for deadline := time.Now().Add(grace); len(running) > 0 && time.Now().Before(deadline); {
		time.Sleep(watchInterval)
		running = slices.DeleteFunc(running, hasEnded)
	}
	for _, process := range running {
		_ = process.Kill()
	}
}
