//go:build unix

package supervise

import (
	"errors"
	"syscall"
)

// mayHaveChildren saves most runs from listing every process.
func mayHaveChildren() bool {
	_, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
	return !errors.Is(err, syscall.ECHILD)
}
