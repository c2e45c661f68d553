package supervise

import "golang.org/x/sys/unix"

// A core dump would hold every decrypted value. The limit alone does not stop
// a dump that is piped to a handler, hence the prctl.
func forbidCoreDumps() {
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}
