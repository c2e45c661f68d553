package userfile

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns data as UTF-8 without a byte order mark.
func Decode(data []byte) []byte {
	// These decoders replace bad input instead of failing.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return decoded
}

// Clean is Decode with Unix line endings.
func Clean(data []byte) []byte {
	return bytes.ReplaceAll(Decode(data), []byte("\r\n"), []byte("\n"))
}

// CheckConflict fails if git left a merge conflict in data.
func CheckConflict(data []byte) error {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if bytes.HasPrefix(line, []byte("<<<<<<<")) || bytes.HasPrefix(line, []byte(">>>>>>>")) {
			return fmt.Errorf("unresolved git merge conflict at line %d", number)
		}
	}
	return nil
}
