// Package text handles files as people save them, and describes what is wrong
// with one without quoting it.
package text

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"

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

var (
	userInfo = regexp.MustCompile(`(://)[^/\s"]*@`)
	query    = regexp.MustCompile(`(https?://[^\s"?]*\?)[^\s"]*[^\s":]`)
)

// WithoutCredentials hides the user, password and query of every URL in s.
func WithoutCredentials(s string) string {
	return query.ReplaceAllString(userInfo.ReplaceAllString(s, "$1***@"), "$1***")
}

// Inert spells out whatever in s a terminal or a CI runner would obey:
// control characters other than tab and newline, and workflow commands.
func Inert(s string) string {
	var b strings.Builder
	for _, r := range s {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	s = inlineCommand.ReplaceAllString(b.String(), `#\#$1[`)
	return lineCommand.ReplaceAllString(s, `$1:\:`)
}

var (
	// Runners trim a line before they look for "::", and find "##[" anywhere.
	lineCommand   = regexp.MustCompile(`(?m)^([\pZ\t]*)::`)
	inlineCommand = regexp.MustCompile(`##(vso|teamcity|)\[`)
)

// Glob compiles a pattern in which * stands for any text, as a regular
// expression without anchors.
func Glob(pattern string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`)
}
