// Package supervise keeps the process from ending in a way that could be read as
// a verdict, and from leaving other processes behind. Go exits 2 on a panic, a
// stack overflow and SIGQUIT, and 2 means "changes".
//
// It may import exit and support.
package supervise

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
)

// firstCollection is the memory in use at which the collector first runs.
// Most diffs end below it.
const firstCollection = 96 << 20

// This runs at init rather than in main because libraries can panic in their
// own init (sops reads /etc/sops/audit.yaml there), and allocate enough to
// start the collector. Few imports keep this package ahead of them.
func init() {
	debug.SetTraceback("crash")
	forbidCoreDumps()
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		delayCollection()
	}
}

func delayCollection() {
	percent := debug.SetGCPercent(-1)
	debug.SetMemoryLimit(firstCollection)
	runtime.AddCleanup(new([64]byte), func(percent int) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(math.MaxInt64)
	}, percent)
}
