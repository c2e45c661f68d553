//go:build unix

package testbed

import (
	"os/exec"
	"runtime"
	"syscall"
)

// PeakMemory returns the largest resident size, in bytes, of an ended command
// or of any one of its children.
func PeakMemory(command *exec.Cmd) int64 {
	peak := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return peak
}
