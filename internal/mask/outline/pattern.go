package outline

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"helm-secrets-diff/internal/mask/layout"
	"helm-secrets-diff/internal/report"
)

// A Pattern is text as it renders without secrets: public spans, and holes.
type Pattern = report.Spans

// These end and start the public text around a derived value. None of them
// occurs inside hex or base64, where two renders can agree by chance.
const (
	openers = " :=\"'@,;&?([{>"
	closers = " :\"'@,;&)]}<"
)

// merge returns what two spellings of one text share.
func (b builder) merge(first, second string) Pattern {
	x, y := b.AbstractBoth(first, second)
	if x == y {
		return b.Spans(x)
	}
	shorter := min(len(x), len(y))
	start, end := 0, 0
	for start < shorter && x[start] == y[start] {
		start++
	}
	prefix := x[:strings.LastIndexAny(x[:start], openers)+1]
	if b.Shaped {
		// The renders share a secret's punctuation, so only a label is safe.
		return append(b.Spans(Label(prefix)), report.Span{Origin: report.Derived})
	}
	for end < shorter-len(prefix) && x[len(x)-1-end] == y[len(y)-1-end] {
		end++
	}
	suffix := ""
	if at := strings.IndexAny(x[len(x)-end:], closers); at >= 0 {
		// An escaped quote keeps its backslash.
		suffix = x[len(x)-end+len(strings.TrimRight(x[len(x)-end:][:at], `\`)):]
	}
	return b.between(prefix, x[len(prefix):len(x)-len(suffix)], y[len(prefix):len(y)-len(suffix)], suffix)
}

// segment is a word between punctuation, with its base64 padding.
var segment = regexp.MustCompile(`[^\\` + regexp.QuoteMeta(openers+closers) + `]+=*`)

// between keeps the public text that lies between two derived values, if both
// spellings have the same punctuation.
func (b builder) between(prefix, x, y, suffix string) Pattern {
	hole := Pattern{{Origin: report.Derived}}
	xs, ys := segment.FindAllStringIndex(x, -1), segment.FindAllString(y, -1)
	if len(xs) < 2 || segment.ReplaceAllString(x, "w") != segment.ReplaceAllString(y, "w") {
		return slices.Concat(b.Spans(prefix), hole, b.Spans(suffix))
	}
	var pattern Pattern
	public, done := prefix, 0
	for i, at := range xs {
		if x[at[0]:at[1]] != ys[i] {
			pattern, public, done = slices.Concat(pattern, b.Spans(public+x[done:at[0]]), hole), "", at[1]
		}
	}
	return append(pattern, b.Spans(public+x[done:]+suffix)...)
}

// random hides a value whole: two renders in one hour share most of a timestamp.
func random(before, after string) Pattern {
	return Pattern{{Text: before}, {Origin: report.Random}, {Text: after}}
}

// Label returns the start of a line of text up to its value: the indentation
// and, if it goes on like a setting in a configuration file, the name.
func Label(row string) string {
	name := strings.TrimLeft(row, " \t-#")
	end := strings.IndexFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`_.-/"`, r)
	})
	if end > 0 && strings.ContainsFunc(name[:end], unicode.IsLetter) {
		rest := strings.TrimLeft(name[end:], " ")
		if strings.HasPrefix(rest, ": ") || strings.HasPrefix(rest, "=") {
			return strings.TrimSuffix(row, strings.TrimLeft(rest[1:], " "))
		}
	}
	if strings.HasPrefix(strings.TrimLeft(row, " "), "# ") {
		return layout.Indent(row) + "# "
	}
	return layout.Indent(row)
}

// Prefix is the public text that a pattern starts with.
func Prefix(p Pattern) string {
	if len(p) > 0 && p[0].Origin == report.Public {
		return p[0].Text
	}
	return ""
}

// Fits reports whether real could be the pattern with its holes filled in.
func Fits(p Pattern, real string) bool {
	rest := unquoted(real)
	for i, span := range p {
		if span.Origin != report.Public {
			continue
		}
		text := unquoted(span.Text)
		var found bool
		switch i {
		case 0:
			rest, found = strings.CutPrefix(rest, text)
		case len(p) - 1:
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

// Spells reports whether putting the secrets into the pattern gives real.
func Spells(p Pattern, real string, secrets map[string]string) bool {
	return !p.Has(report.Derived, report.Random) && unquoted(Filled(p, secrets)) == unquoted(real)
}

// Filled returns the pattern with the secrets in their holes.
func Filled(p Pattern, secrets map[string]string) string {
	var b strings.Builder
	for _, span := range p {
		if span.Origin == report.Secret {
			span.Text = secrets[span.Text]
		}
		b.WriteString(span.Text)
	}
	return b.String()
}

// unquoted drops quoting, line breaks and white space, to any depth of nesting.
// toYaml and quote choose them by the value, so the choice says something of a secret.
func unquoted(text string) string {
	var b strings.Builder
	previous := ' '
	for _, r := range text {
		switch {
		case (previous == '|' || previous == '>') && (r == '-' || r == '+'):
			continue // The rest of a block scalar's header.
		case previous == '\\' && r == 'n':
		case !unicode.IsSpace(r) && !strings.ContainsRune(`'"\|>`, r):
			b.WriteRune(r)
		}
		previous = r
	}
	return b.String()
}
