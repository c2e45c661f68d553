package mask

import (
	"regexp"
	"strings"
	"unicode"

	"helm-secrets-diff/internal/mask/scan"
	"helm-secrets-diff/internal/report"
)

// line is what is shown for one or more lines of an object.
type line struct {
	report.Spans
	// real is compared, but never shown.
	real string
}

func publicLine(text string) line {
	return line{report.Spans{{Origin: report.Public, Text: text}}, text}
}

// hiddenAfter shows prefix and hides the rest of real.
func hiddenAfter(prefix string, why report.Origin, real string) line {
	return line{report.Spans{{Origin: report.Public, Text: prefix}, {Origin: why}}, real}
}

// prefix is the public text that the line starts with.
func (l line) prefix() string {
	if l.Spans[0].Origin == report.Public {
		return l.Spans[0].Text
	}
	return ""
}

// fits reports whether real could be this line with its hidden parts filled
// in. Quoting and white space are passed over, since toYaml and quote choose
// them by the value, and the choice would say something about a secret.
func (l line) fits(real string) bool {
	rest := withoutQuoting(real)
	for i, p := range l.Spans {
		if p.Origin != report.Public {
			continue
		}
		text := withoutQuoting(p.Text)
		var found bool
		switch i {
		case 0:
			rest, found = strings.CutPrefix(rest, text)
		case len(l.Spans) - 1:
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
	for _, p := range l.Spans {
		if p.Origin == report.Secret {
			p.Text = secrets[p.Text]
			if strings.Contains(real, seal) {
				p.Text = scan.Escaped(p.Text)
			}
		}
		b.WriteString(p.Text)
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
