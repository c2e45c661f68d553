package probe

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// A variant is one of two families of stand-ins. Text counts as public only
// if it is the same under both and under the real values, so a chance match
// with one family gives nothing away.
//
// A token depends on the secret's path alone, not on its length or letters.
// The families differ in length and at every position, whichever end one
// counts from. Tokens have both cases, so that any change of case shows, and
// are base64 of plain letters, so that b64dec does not break the render.
type variant struct {
	block  string
	digits string
	blocks int
	// numbers are the first stand-ins for numbers of up to two, three, four
	// and more digits. They stay near the real size, since a template may loop
	// that many times.
	numbers [4]int
	shift   int
	token   *regexp.Regexp
}

var variants = [2]*variant{
	newVariant("RkN", "hijklmnopq", 6, [4]int{2, 610, 6100, 41000}, 1),
	newVariant("dWx", "BRSTUVWXYZ", 17, [4]int{11, 83, 831, 8301}, 2),
}

func newVariant(block, digits string, blocks int, numbers [4]int, shift int) *variant {
	pattern := regexp.MustCompile(fmt.Sprintf(`(?:%s[%s]){%d}`, block, digits, blocks))
	return &variant{block, digits, blocks, numbers, shift, pattern}
}

const (
	// firstPlaceholder starts the private-use runes that stand for tokens
	// while two lines are compared.
	firstPlaceholder = 0xF0000
	placeholders     = unicode.MaxRune - firstPlaceholder
	// lookedUp numbers the stand-in for every value of a looked-up Secret.
	lookedUp = 999999
)

func (v *variant) text(index int) string {
	var b strings.Builder
	for _, digit := range fmt.Sprintf("%0*d", v.blocks, index) {
		b.WriteString(v.block + v.digits[digit-'0':digit-'0'+1])
	}
	return b.String()
}

func (v *variant) index(text string) int {
	index := 0
	for i := len(v.block); i < len(text); i += len(v.block) + 1 {
		index = index*10 + strings.IndexByte(v.digits, text[i])
	}
	return index
}

// reshape changes every letter and digit, and keeps the rest, hex as hex.
func (v *variant) reshape(text string) string {
	return strings.Map(func(r rune) rune {
		for _, class := range [][2]rune{{'1', '9'}, {'a', 'f'}, {'g', 'z'}, {'A', 'F'}, {'G', 'Z'}} {
			if r >= class[0] && r <= class[1] {
				return class[0] + (r-class[0]+rune(v.shift))%(class[1]-class[0]+1)
			}
		}
		switch {
		case r == '0':
			return '0' + rune(v.shift)
		case r > unicode.MaxASCII:
			return 'p' + rune(v.shift)
		}
		return r
	}, text)
}

// treatment says what takes a secret's place.
type treatment struct {
	method method
	// choices are the two values that are chosen.
	choices [2]string
}

type method int

const (
	// token is a stand-in that depends on the secret's path alone.
	token method = iota
	// chosen is two members of the enum that the secret must be in.
	chosen
	// reshaped has the secret's own length and punctuation.
	reshaped
	// omitted leaves the chart's default.
	omitted
	// untouched is the secret itself. It is only for finding out what a chart rejects.
	untouched
)

// StandIns are a snapshot's values without its secrets, in two families.
type StandIns struct {
	paths []string
	// numbers leads from a variant's stand-in to the index of its path.
	numbers map[*variant]map[string]int
	values  [2]map[string]any
	// keepPEM lets a chart parse the certificate that it looks up.
	keepPEM bool
	// Shaped is set when a stand-in has a secret's own length and punctuation.
	Shaped bool
	// Omitted holds the secrets that have no stand-in.
	Omitted map[string]bool
}

func (s Subject) standIns(treat func(path string) treatment, keepPEM bool) *StandIns {
	paths := slices.Sorted(maps.Keys(s.Secrets))
	out := &StandIns{paths: paths, keepPEM: keepPEM, Omitted: map[string]bool{}, numbers: map[*variant]map[string]int{variants[0]: {}, variants[1]: {}}}
	indexes, ordinals := make(map[string]int, len(paths)), map[string]int{}
	leaves := keypath.Leaves(s.Values)
	for index, path := range paths {
		indexes[path] = index
		if _, isString := leaves[path].(string); !isString {
			ordinals[path] = len(ordinals)
		}
	}
	for i, v := range variants {
		out.values[i] = keypath.Replace(s.Values, func(path string, leaf any) (any, bool) {
			text, isSecret := s.Secrets[path]
			if !isSecret {
				return leaf, true
			}
			how := treat(path)
			switch how.method {
			case untouched:
				return leaf, true
			case chosen:
				return how.choices[i], true
			case omitted:
				out.Omitted[text] = true
				return nil, false
			}
			return out.replace(v, how.method, indexes[path], ordinals[path], leaf), true
		})
	}
	return out
}

func (s *StandIns) replace(v *variant, how method, index, ordinal int, leaf any) any {
	text := tree.Text(leaf)
	_, isString := leaf.(string)
	standIn := v.reshape(text)
	switch {
	case how == reshaped && standIn != text:
		s.Shaped = true
	case isString:
		standIn = v.text(index)
	default:
		const distinctNumbers = 40
		standIn = strconv.Itoa(v.numbers[min(max(len(text), 2), 5)-2] + ordinal%distinctNumbers)
		// A number that two secrets share names neither.
		if _, taken := s.numbers[v][standIn]; taken {
			index = -1
		}
		s.numbers[v][standIn] = index
	}
	if isString {
		return standIn
	}
	number, _ := strconv.ParseFloat(standIn, 64)
	if _, isFloat := leaf.(float64); isFloat {
		return number
	}
	return int64(number)
}

// lookup returns the stand-in for the values of looked-up Secrets.
func (s *StandIns) lookup(v *variant) func(string) string {
	return func(value string) string {
		switch {
		case value == "":
			return value
		case s.keepPEM && strings.Contains(value, "-----BEGIN "):
			// Parsers skip what precedes the block, but it changes every digest and encoding.
			return v.text(lookedUp) + "\n" + value
		default:
			return v.text(lookedUp)
		}
	}
}

// Abstract replaces one family's tokens in text with placeholders, which are
// the same for both families.
func (s *StandIns) Abstract(family int, text string) string {
	v := variants[family]
	if len(s.paths) == 0 || !strings.Contains(text, v.block) {
		return text
	}
	return v.token.ReplaceAllStringFunc(text, func(found string) string { return s.placeholder(v.index(found), found) })
}

var number = regexp.MustCompile(`\d+`)

// AbstractBoth does the same for two spellings of one text, and for their
// numbers too. A number is a stand-in only where the two differ: a public 2 is not.
func (s *StandIns) AbstractBoth(first, second string) (string, string) {
	first, second = s.Abstract(0, first), s.Abstract(1, second)
	if first == second || len(s.numbers[variants[0]]) == 0 {
		return first, second
	}
	found := [2][]string{number.FindAllString(first, -1), number.FindAllString(second, -1)}
	if len(found[0]) != len(found[1]) {
		return first, second
	}
	for i := range found[0] {
		index, inFirst := s.numbers[variants[0]][found[0][i]]
		if other, inSecond := s.numbers[variants[1]][found[1][i]]; inFirst && inSecond && index == other {
			found[0][i], found[1][i] = s.placeholder(index, found[0][i]), s.placeholder(index, found[1][i])
		}
	}
	replace := func(text string, with []string) string {
		return number.ReplaceAllStringFunc(text, func(string) string {
			next := with[0]
			with = with[1:]
			return next
		})
	}
	return replace(first, found[0]), replace(second, found[1])
}

func (s *StandIns) placeholder(index int, otherwise string) string {
	if index < 0 || index >= min(len(s.paths), placeholders) {
		return otherwise
	}
	return string(rune(firstPlaceholder + index))
}

// Spans turns abstracted text back into public text and secrets.
func (s *StandIns) Spans(text string) report.Spans {
	var parts report.Spans
	start := 0
	for at, r := range text {
		if index := int(r - firstPlaceholder); index >= 0 && index < len(s.paths) {
			parts = append(parts, report.Span{Origin: report.Public, Text: text[start:at]}, report.Span{Origin: report.Secret, Text: s.paths[index]})
			start = at + len(string(r))
		}
	}
	return append(parts, report.Span{Origin: report.Public, Text: text[start:]})
}
