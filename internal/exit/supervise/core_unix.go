//go:build unix && !linux

package supervise

import "golang.org/x/sys/unix"

// A core dump would hold every decrypted value.
func forbidCoreDumps() {
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
}
