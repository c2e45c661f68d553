package mask

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// kind says where a part of a line comes from.
type kind int

const (
	public kind = iota
	// secret is one secret value, as it is or escaped.
	secret
	// derived is anything else that depends on a secret.
	derived
	// volatile differs on every render.
	volatile
	// payload is a Secret's value, or a credential, of unknown origin.
	payload
	// withheld is hidden because its origin could not be found out.
	withheld
)

// part is a run of text. Its text is the values path for a secret, and empty
// for the other hidden kinds.
type part struct {
	kind kind
	text string
}

// line is what is shown for one or more lines of an object.
type line struct {
	parts []part
	// real is compared, but never shown.
	real string
}

func publicLine(text string) line { return line{[]part{{public, text}}, text} }

// hiddenAfter shows prefix and hides the rest of real.
func hiddenAfter(prefix string, why kind, real string) line {
	return line{[]part{{public, prefix}, {kind: why}}, real}
}

func (l line) has(kinds ...kind) bool {
	return slices.ContainsFunc(l.parts, func(p part) bool { return slices.Contains(kinds, p.kind) })
}

func (l line) isPublic() bool { return len(l.parts) == 1 && l.parts[0].kind == public }

// prefix is the public text that the line starts with.
func (l line) prefix() string {
	if l.parts[0].kind == public {
		return l.parts[0].text
	}
	return ""
}

// notInMarker is whatever could end the YAML scalar that a marker stands in.
var notInMarker = regexp.MustCompile(`[^\pL\pN_./\[\]-]`)

func markerPath(path string) string {
	return notInMarker.ReplaceAllString(strings.ReplaceAll(path, `\`, ""), "_")
}

// show spells the line. tag returns " (old)", " (new)" or nothing for a hidden
// part. A marker never holds a length or a digest.
func (l line) show(tag func(part) string) string {
	if l.isPublic() {
		return l.parts[0].text
	}
	var b strings.Builder
	for _, p := range l.parts {
		if p.kind == public {
			b.WriteString(p.text)
			continue
		}
		b.WriteString([...]string{secret: "<secret ", derived: "<derived from secrets", volatile: "<differs on every render", payload: "<secret", withheld: "<hidden"}[p.kind])
		if p.kind == secret {
			b.WriteString(markerPath(p.text))
		}
		if tag != nil {
			b.WriteString(tag(p))
		}
		b.WriteByte('>')
	}
	return b.String()
}

// fits reports whether real could be this line with its hidden parts filled
// in. Quoting and white space are passed over, since toYaml and quote choose
// them by the value, and the choice would say something about a secret.
func (l line) fits(real string) bool {
	rest := withoutQuoting(real)
	for i, p := range l.parts {
		if p.kind != public {
			continue
		}
		text := withoutQuoting(p.text)
		var found bool
		switch i {
		case 0:
			rest, found = strings.CutPrefix(rest, text)
		case len(l.parts) - 1:
			found = strings.HasSuffix(rest, text)
		default:
			_, rest, found = strings.Cut(rest, text)
		}
		if !found {
			return false
		}
	}
	return true
}

// lineBreak may follow a block's indicator, and may have been escaped again.
var lineBreak = regexp.MustCompile(`(?:[|>][-+]?\d?[-+]?)?(?:\n|\\+n)`)

func withoutQuoting(s string) string {
	if strings.Contains(s, "\n") || strings.Contains(s, `\n`) {
		s = lineBreak.ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune(`'"\|>`, r) {
			return -1
		}
		return r
	}, s)
}

// spells reports whether putting the secrets into the line gives exactly real.
func (l line) spells(real string, secrets map[string]string) bool {
	var b strings.Builder
	for _, p := range l.parts {
		if p.kind == secret {
			if p.text = secrets[p.text]; strings.Contains(real, seal) {
				p.text = escaped(p.text)
			}
		}
		b.WriteString(p.text)
	}
	return b.String() == real
}

var (
	keyAtStart  = regexp.MustCompile(`^\s*(?:- +)*("[\w./@-]+"|'[\w./@-]+'|[\w./@-]+) *(?::(?: +|$)|= *)`)
	indentation = regexp.MustCompile(`^\s*(?:- +)*`)
)

// head returns a line's start up to its value, and the key in it. Without a
// key, the head is the indentation and any list dashes.
func head(text string) (head, key string) {
	if match := keyAtStart.FindStringSubmatch(text); match != nil {
		return match[0], strings.Trim(match[1], `"'`)
	}
	return indentation.FindString(text), ""
}

func indent(text string) string { return text[:len(text)-len(strings.TrimLeft(text, " "))] }

// continues reports whether next can belong to a value that starts on first.
func continues(first, next string) bool {
	start := len(indentation.FindString(first))
	if _, key := head(first); key == "" {
		start = len(indent(first))
	}
	return strings.TrimSpace(next) == "" || len(indent(next)) > start
}
