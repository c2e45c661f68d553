// Package scan is masking's backstop: it finds known secrets by their text, in
// their common spellings and encodings.
//
// It may import report.
package scan

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"helm-secrets-diff/internal/report"
)

// Shortest is the shortest text that is searched for everywhere. A shorter
// one would blank unrelated text, and give itself away by where the blanks fall.
const Shortest = 8

// shortLine is the shortest line of a payload that is searched for on its own.
const shortLine = 16

// needle is a known secret or payload, in one of its spellings.
type needle struct {
	span    report.Span
	encoded bool
	// harmless is asked on a hit, for text that may turn out to be public.
	harmless func() bool
}

// Scanner is the backstop: it finds secrets by their text, wherever the
// renders did not.
type Scanner struct {
	needles map[string]needle
	// lengths lists, by their first bytes, the lengths of needles, longest first.
	lengths map[string][]int
	// short holds the secrets below Shortest, in lower case.
	short map[string]bool
}

// New returns a scanner that knows no secret yet.
func New() *Scanner {
	return &Scanner{needles: map[string]needle{}, lengths: map[string][]int{}, short: map[string]bool{}}
}

func (s *Scanner) put(text string, n needle) {
	if _, known := s.needles[text]; known || len(text) < Shortest || strings.Contains(text, "\n") {
		return
	}
	s.needles[text] = n
	lengths := s.lengths[text[:Shortest]]
	if at, found := slices.BinarySearchFunc(lengths, len(text), func(a, b int) int { return b - a }); !found {
		s.lengths[text[:Shortest]] = slices.Insert(lengths, at, len(text))
	}
}

// Add registers a value. harmless says whether a piece of it is public anyway.
func (s *Scanner) Add(value string, as report.Span, harmless func(string) bool) {
	if _, known := s.needles[value]; known || value == "" || len(value) < Shortest && as.Origin != report.Secret {
		return
	}
	plain := func(text string) needle { return needle{span: as, harmless: func() bool { return harmless(text) }} }
	if number, err := strconv.ParseFloat(value, 64); err == nil {
		s.put(fmt.Sprint(number), plain(value)) // Templates print 1.234567e+06.
	}
	if len(value) < Shortest {
		s.short[strings.ToLower(value)] = true
	} else {
		jsonText, _ := json.Marshal(value)
		asJSON := string(jsonText[1 : len(jsonText)-1])
		for _, text := range []string{
			value, strings.ToUpper(value), strings.ToLower(value), asJSON, Escaped(asJSON), Escaped(value), Escaped(Escaped(value)),
			strings.ReplaceAll(value, "'", "''"), url.QueryEscape(value), url.PathEscape(value),
		} {
			s.put(text, plain(value))
		}
	}
	for text := range strings.Lines(value) {
		text = strings.TrimSpace(text)
		// A payload is often a whole configuration file, whose lines are common text.
		if !strings.HasPrefix(text, "-----") && (as.Origin == report.Secret || len(text) >= shortLine && !strings.Contains(text, " ") || text == strings.TrimSpace(value)) {
			s.put(text, plain(text))
		}
		if as.Origin == report.Secret && len(text) < Shortest && strings.ContainsFunc(text, func(r rune) bool { return isWordByte(byte(r)) }) {
			s.short[strings.ToLower(text)] = true
		}
	}
	s.addEncodings([]byte(value), needle{span: report.Span{Origin: report.Derived}, encoded: true})
}

// AddShort lets HasShort find a value that is too short for Add as a payload.
func (s *Scanner) AddShort(value string) {
	if len(value) < Shortest {
		s.short[strings.ToLower(value)] = true
	}
}

// Escaped returns text as it stands between double quotes.
func Escaped(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

func (s *Scanner) addEncodings(value []byte, n needle) {
	if len(value) >= Shortest {
		s.put(hex.EncodeToString(value), n)
		for offset := range 3 {
			// Only whole groups of three bytes encode alike in any surroundings.
			core := value[offset : offset+(len(value)-offset)/3*3]
			s.put(base64.StdEncoding.EncodeToString(core), n)
			s.put(base64.URLEncoding.EncodeToString(core), n)
		}
	}
	a, b, c, d := md5.Sum(value), sha1.Sum(value), sha256.Sum256(value), sha512.Sum512(value)
	for _, digest := range [][]byte{a[:], b[:], c[:], d[:]} {
		s.put(hex.EncodeToString(digest), n)
		s.put(base64.RawStdEncoding.EncodeToString(digest), n)
	}
}

func isBase64(c byte) bool { return isWordByte(c) || c == '+' || c == '/' || c == '=' }

func isWordByte(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// match returns the needle at the start of text, and its length.
func (s *Scanner) match(text string) (needle, int) {
	if len(text) < Shortest {
		return needle{}, 0
	}
	for _, length := range s.lengths[text[:Shortest]] {
		if length > len(text) {
			continue
		}
		if n, found := s.needles[text[:length]]; found && (n.harmless == nil || !n.harmless()) {
			return n, length
		}
	}
	return needle{}, 0
}

// split cuts text into public parts and the needles found in it.
func (s *Scanner) split(text string) report.Spans {
	var parts report.Spans
	done := 0
	for at := 0; len(s.needles) > 0 && at < len(text); at++ {
		n, length := s.match(text[at:])
		if length == 0 {
			continue
		}
		start, end := at, at+length
		// Needles may overlap, and the tail of the second must not show.
		for inner := at + 1; inner < end && !n.encoded; inner++ {
			_, length := s.match(text[inner:])
			end = max(end, inner+length)
		}
		for n.encoded && start > done && isBase64(text[start-1]) && text[start-1] != '=' {
			start--
		}
		for n.encoded && end < len(text) && isBase64(text[end]) {
			end++
		}
		parts = append(parts, report.Span{Origin: report.Public, Text: text[done:start]}, n.span)
		done, at = end, end-1
	}
	return append(parts, report.Span{Origin: report.Public, Text: text[done:]})
}

// Scrub applies the search to the public spans.
func (s *Scanner) Scrub(spans report.Spans) report.Spans {
	var scrubbed report.Spans
	for _, span := range spans {
		if span.Origin == report.Public {
			scrubbed = append(scrubbed, s.split(span.Text)...)
		} else {
			scrubbed = append(scrubbed, span)
		}
	}
	return scrubbed
}

// Never is for a secret of which no piece is harmless.
func Never(string) bool { return false }

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{2,}`)

// HasShort reports whether text has a short secret as a word, in plain or in
// base64. It is asked only of text whose origin is unknown.
func (s *Scanner) HasShort(text string) bool {
	return len(s.short) > 0 && (s.hasShortWord(text) || slices.ContainsFunc(base64Run.FindAllString(text, -1), func(run string) bool {
		decoded, err := base64.RawStdEncoding.Strict().DecodeString(run)
		return err == nil && !bytes.ContainsFunc(decoded, func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' || r == utf8.RuneError }) &&
			s.hasShortWord(string(decoded))
	}))
}

func (s *Scanner) hasShortWord(text string) bool {
	text = strings.ToLower(text)
	for start := 0; start < len(text); start++ {
		for end := start + 1; end <= min(len(text), start+Shortest); end++ {
			whole := (start == 0 || !isWordByte(text[start-1])) && (end == len(text) || !isWordByte(text[end]))
			if s.short[text[start:end]] && (whole || end-start >= 5) {
				return true
			}
		}
	}
	return false
}

// Reveals reports whether text holds any known secret, short ones included.
func (s *Scanner) Reveals(text string) bool { return len(s.split(text)) > 1 || s.HasShort(text) }
