package userfile

import (
	"bytes"
	"fmt"

	utf "golang.org/x/text/encoding/unicode"
)

// Decode returns data as UTF-8 without a byte order mark.
func Decode(data []byte) []byte {
	var order utf.Endianness
	switch {
	case len(data) < 4 || len(data)%2 != 0:
		return bytes.TrimPrefix(data, []byte("\ufeff"))
	// Without a mark, UTF-16 shows in the zero half of its first characters.
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0 && data[3] == 0:
		order = utf.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0 && data[2] == 0:
		order = utf.BigEndian
	default:
		return bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	decoded, err := utf.UTF16(order, utf.UseBOM).NewDecoder().Bytes(data)
	if err != nil {
		return data
	}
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
