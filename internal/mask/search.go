package mask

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
)

// searchable is the shortest text that is searched for everywhere. A shorter
// one would blank unrelated text, and give itself away by where the blanks fall.
const searchable = 8

// needle is a known secret or payload, in one of its spellings.
type needle struct {
	part    part
	encoded bool
	// harmless is asked on a hit, for text that may turn out to be public.
	harmless func() bool
}

// searcher is the backstop: it finds secrets by their text, wherever the
// renders did not.
type searcher struct {
	needles map[string]needle
	// lengths lists, by their first bytes, the lengths of needles, longest first.
	lengths map[string][]int
	// short holds the secrets below searchable, in lower case.
	short map[string]bool
}

func newSearcher() *searcher {
	return &searcher{needles: map[string]needle{}, lengths: map[string][]int{}, short: map[string]bool{}}
}

func (s *searcher) put(text string, n needle) {
	if _, known := s.needles[text]; known || len(text) < searchable || strings.Contains(text, "\n") {
		return
	}
	s.needles[text] = n
	lengths := s.lengths[text[:searchable]]
	if at, found := slices.BinarySearchFunc(lengths, len(text), func(a, b int) int { return b - a }); !found {
		s.lengths[text[:searchable]] = slices.Insert(lengths, at, len(text))
	}
}

// add registers a value. harmless says whether a piece of it is public anyway.
func (s *searcher) add(value string, as part, harmless func(string) bool) {
	if _, known := s.needles[value]; known || value == "" || len(value) < searchable && as.kind != secret {
		return
	}
	plain := func(text string) needle { return needle{part: as, harmless: func() bool { return harmless(text) }} }
	if number, err := strconv.ParseFloat(value, 64); err == nil {
		s.put(fmt.Sprint(number), plain(value)) // Templates print 1.234567e+06.
	}
	if len(value) < searchable {
		s.short[strings.ToLower(value)] = true
	} else {
		jsonText, _ := json.Marshal(value)
		asJSON := string(jsonText[1 : len(jsonText)-1])
		for _, text := range []string{
			value, strings.ToUpper(value), strings.ToLower(value), asJSON, escaped(asJSON), escaped(value), escaped(escaped(value)),
			strings.ReplaceAll(value, "'", "''"), url.QueryEscape(value), url.PathEscape(value),
		} {
			s.put(text, plain(value))
		}
	}
	for text := range strings.Lines(value) {
		text = strings.TrimSpace(text)
		// A payload is often a whole configuration file, whose lines are common text.
		if !strings.HasPrefix(text, "-----") && (as.kind == secret || len(text) >= shortSecret && !strings.Contains(text, " ") || text == strings.TrimSpace(value)) {
			s.put(text, plain(text))
		}
		if as.kind == secret && len(text) < searchable && strings.ContainsFunc(text, func(r rune) bool { return isWordByte(byte(r)) }) {
			s.short[strings.ToLower(text)] = true
		}
	}
	s.addEncodings([]byte(value), needle{part: part{kind: derived}, encoded: true})
}

// escaped returns text as it stands between double quotes.
func escaped(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

func (s *searcher) addEncodings(value []byte, n needle) {
	if len(value) >= searchable {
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
func (s *searcher) match(text string) (needle, int) {
	if len(text) < searchable {
		return needle{}, 0
	}
	for _, length := range s.lengths[text[:searchable]] {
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
func (s *searcher) split(text string) []part {
	var parts []part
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
		parts = append(parts, part{public, text[done:start]}, n.part)
		done, at = end, end-1
	}
	return append(parts, part{public, text[done:]})
}

// scrub applies the search to the public parts of a line.
func (s *searcher) scrub(l line) line {
	var parts []part
	for _, p := range l.parts {
		if p.kind == public {
			parts = append(parts, s.split(p.text)...)
		} else {
			parts = append(parts, p)
		}
	}
	return line{parts, l.real}
}

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{2,}`)

// hasShort reports whether text has a short secret as a word, in plain or in
// base64. It is asked only of text whose origin is unknown.
func (s *searcher) hasShort(text string) bool {
	return len(s.short) > 0 && (s.hasShortWord(text) || slices.ContainsFunc(base64Run.FindAllString(text, -1), func(run string) bool {
		decoded, err := base64.RawStdEncoding.Strict().DecodeString(run)
		return err == nil && !bytes.ContainsFunc(decoded, func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' || r == utf8.RuneError }) &&
			s.hasShortWord(string(decoded))
	}))
}

func (s *searcher) hasShortWord(text string) bool {
	text = strings.ToLower(text)
	for start := 0; start < len(text); start++ {
		for end := start + 1; end <= min(len(text), start+searchable); end++ {
			whole := (start == 0 || !isWordByte(text[start-1])) && (end == len(text) || !isWordByte(text[end]))
			if s.short[text[start:end]] && (whole || end-start >= 5) {
				return true
			}
		}
	}
	return false
}

// reveals reports whether text holds any known secret, short ones included.
func (s *searcher) reveals(text string) bool { return len(s.split(text)) > 1 || s.hasShort(text) }
