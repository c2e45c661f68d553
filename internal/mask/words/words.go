// Package words tells whether a text is made of words that are known to be
// public. It is the proof for text that no render can reproduce.
//
// It may import values.
package words

import (
	"index/suffixarray"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// Set holds words in lower case. A word is a run of letters and digits.
type Set map[string]struct{}

func split(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// Add adds the words of a text.
func (s Set) Add(text string) {
	for word := range split(text) {
		s[word] = struct{}{}
	}
}

// AddValues adds the keys of values, and those of the leaves that are plain.
func (s Set) AddValues(values map[string]any, plain func(path string) bool) {
	for path, leaf := range keypath.Leaves(values) {
		s.Add(keypath.Shape(path))
		if plain(path) {
			s.Add(tree.Text(leaf))
		}
	}
}

// Covers reports whether each word of text is in one of the sets.
func Covers(text string, sets ...Set) bool {
	for word := range split(text) {
		if !slices.ContainsFunc(sets, func(s Set) bool { _, has := s[word]; return has }) {
			return false
		}
	}
	return true
}

// HasWord reports whether text has two letters in a row.
func HasWord(text string) bool {
	run := 0
	return strings.ContainsFunc(text, func(r rune) bool {
		run++
		if !unicode.IsLetter(r) {
			run = 0
		}
		return run > 1
	})
}

// Secrets finds known secrets, and pieces of them, that happen to be made of
// public words.
type Secrets struct {
	index *suffixarray.Index
	whole map[string]bool
}

// The shortest text that counts as a piece: as a whole value at either end of a
// secret, as a whole value anywhere in one, and as part of a value. Shorter
// ones match by chance, and would spell out the secret by where the blanks fall.
const (
	shortestEnd   = 2
	shortestWhole = 4
	shortestPart  = 8
)

// edge marks the ends of each secret in the index.
const edge = "\x00"

// NewSecrets indexes the secrets.
func NewSecrets(secrets []string) Secrets {
	s := Secrets{suffixarray.New([]byte(strings.ToLower(edge + strings.Join(secrets, edge) + edge))), map[string]bool{}}
	for _, secret := range secrets {
		s.whole[strings.ToLower(secret)] = true
	}
	return s
}

func (s Secrets) has(text string) bool { return len(s.index.Lookup([]byte(text), 1)) > 0 }

// HasWhole reports whether a word of text, or a few in a row, are a whole secret.
func (s Secrets) HasWhole(text string) bool {
	text = strings.ToLower(text)
	isBreak := func(at int) bool {
		return at == 0 || at == len(text) || !isWordByte(text[at-1]) || !isWordByte(text[at])
	}
	for start := range len(text) {
		for end := start + 1; isBreak(start) && end <= min(len(text), start+shortestPart); end++ {
			if isBreak(end) && s.whole[text[start:end]] {
				return true
			}
		}
	}
	for word := range split(text) {
		if s.whole[word] {
			return true
		}
	}
	return false
}

func isWordByte(c byte) bool {
	return c >= utf8.RuneSelf || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
}

// HasCut reports whether a whole value was cut out of a secret, through one of its words.
func (s Secrets) HasCut(value string) bool {
	value = strings.ToLower(value)
	if len(value) < shortestWhole {
		return false
	}
	text := s.index.Bytes()
	return slices.ContainsFunc(s.index.Lookup([]byte(value), shortestPart), func(at int) bool {
		before, after := text[at-1], text[at+len(value)]
		isEnd := before == edge[0] || after == edge[0]
		return (isEnd || len(value) >= shortestPart) && (isWordByte(before) || isWordByte(after))
	})
}

// HasPiece reports whether a value is, or holds, a secret or a piece of one.
func (s Secrets) HasPiece(value string) bool {
	value = strings.ToLower(strings.TrimSpace(value))
	atEnd := func(text string) bool { return s.has(edge+text) || s.has(text+edge) }
	if len(value) >= shortestEnd && atEnd(value) || len(value) >= shortestWhole && s.has(value) || s.HasWhole(value) {
		return true
	}
	for word := range split(value) {
		if len(word) >= shortestWhole && atEnd(word) {
			return true
		}
	}
	for at := 0; at+shortestPart <= len(value); at++ {
		if part := value[at : at+shortestPart]; strings.Count(part, " ") < shortestPart/2 && s.has(part) {
			return true
		}
	}
	return false
}
