package mask

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask/classify"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/values/keypath"
)

// unexplained decides on the lines that no outline accounts for.
type unexplained struct {
	*masker
	side   *side
	object *manifest.Object
	see    view
	// keys are those that the outline shows; holes, those whose value it hides.
	keys  map[string]bool
	holes map[string]line
}

func lineSet(lines []string) map[string]bool {
	set := make(map[string]bool, len(lines))
	for _, text := range lines {
		set[text] = true
	}
	return set
}

// judge sorts a line that the stand-ins did not produce. If the real values
// produce it, it depends on them. If the side has no secrets and its manifest
// holds the line, it is public. The rest came from another chart or from the
// cluster, and can only be guessed at.
func (u unexplained) judge() (dependent, plain func(string) bool) {
	s := u.side
	own := map[string]bool{}
	if s.own[u.object.Base] {
		own = lineSet(u.see(u.object.Base))
	}
	inOwn := func(text string) bool { return own[text] }
	switch {
	case s.fresh() && s.needsProbe():
		return inOwn, never
	case len(s.ByPath) == 0 && (u.blind || s.needsProbe()):
		// A lookup may have found what it no longer finds.
		return never, never
	case len(s.ByPath) == 0:
		return never, inOwn
	case s.probe() == nil:
		u.unrendered = true
		if u.blind {
			return never, never
		}
		return always, never
	case s.probe().Real() == nil:
		return always, never
	}
	if real := s.probe().Real().Counterpart(u.object, s.ids); real != nil {
		lines := lineSet(u.see(real))
		return func(text string) bool { return lines[text] }, never
	}
	if !u.blind && s.givesSecretsTo(u.object) {
		u.unrendered = true
		return always, never
	}
	u.unrendered = u.unrendered || u.blind
	return never, never
}

// givesSecretsTo reports whether object comes from a subchart that gets secrets.
func (s *side) givesSecretsTo(object *manifest.Object) bool {
	steps := strings.Split(object.Source, "/")
	if len(steps) < 3 || steps[1] != "charts" {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.ByPath)), func(path string) bool {
		return strings.HasPrefix(path, keypath.Key("", steps[2])+".") || strings.HasPrefix(path, "global.")
	})
}

var identityLine = regexp.MustCompile(`^(# Source: \S+|apiVersion: [\w./"'-]+|kind: [\w"']+|metadata:|spec:|data:)\r?$`)

func (u unexplained) resolve(lines []line) []line {
	if !slices.ContainsFunc(lines, func(l line) bool { return l.Spans == nil }) {
		return lines
	}
	dependent, plain := u.judge()
	var out []line
	// open is the first line of a hidden value that may go on below.
	open, previous := "", ""
	for _, l := range lines {
		text := l.real
		switch last := len(out) - 1; {
		case l.Spans != nil:
			open = ""
		case open != "" && continues(open, text) && !strings.Contains(text, seal),
			last >= 0 && isComment(out[last]) && strings.TrimSpace(text) == "":
			out[last].real += "\n" + text
			continue
		case strings.TrimSpace(text) == "", identityLine.MatchString(text) && !u.search.Reveals(text):
			l, open = publicLine(text), ""
		case dependent(text):
			l, open = u.hide(text), ""
			if last >= 0 && isComment(l) && isComment(out[last]) {
				out[last].real += "\n" + text
				continue
			}
		default:
			l, open = u.guess(text, previous, plain(text)), ""
			if !l.IsPublic() {
				open = text
			}
		}
		out, previous = append(out, l), text
	}
	return out
}

// hide keeps a key only if the chart writes it without the secrets too.
// Otherwise the marker is a comment, so that the text stays YAML.
func (u unexplained) hide(text string) line {
	start, key := head(text)
	switch {
	case !u.keys[key] && key != "name" && key != "namespace":
		return hiddenAfter(indent(text)+"# ", report.Derived, text)
	case start == text:
		return publicLine(text)
	default:
		return hiddenAfter(start, report.Derived, text)
	}
}

func isComment(l line) bool {
	return len(l.Spans) == 2 && l.Spans[1].Origin == report.Derived && strings.TrimLeft(l.prefix(), " ") == "# "
}

var (
	// Image digests are public; other long hex may be a digest of a secret.
	digest      = regexp.MustCompile(`(?:^|[^:0-9a-f])[0-9a-f]{32,}|\$2[aby]\$\d\d\$`)
	urlPassword = regexp.MustCompile(`(://[^\s:/@]*:)[^\s]+(@)`)
	notAValue   = regexp.MustCompile(`^(|true|false|null|~|""|''|\{\}|\[\])$`)
)

// guess shows a line unless something suggests that it holds a secret.
func (u unexplained) guess(text, previous string, plain bool) line {
	start, key := head(text)
	value := strings.TrimSpace(text[len(start):])
	if notAValue.MatchString(value) && (plain || !u.search.HasShort(start)) {
		return publicLine(text)
	}
	// In a list of variables, the name is on the line before.
	name := key
	if before, beforeKey := head(previous); key == "value" && beforeKey == "name" {
		name = strings.Trim(previous[len(before):], "\"' \r")
	}
	hole, isHole := u.holes[key]
	isVolatile := isHole && hole.Has(report.Random) && key != "value"
	switch {
	case plain && !isVolatile:
		return publicLine(text)
	case u.search.HasShort(start) && !u.keys[key]:
		return hiddenAfter(indent(text)+"# ", report.Derived, text)
	case strings.Contains(text, seal):
		return publicLine(text)
	case isHole && hole.Has(report.Secret) && !hole.Has(report.Derived, report.Random) && hole.spells(text, u.side.ByPath):
		return line{hole.Spans, text}
	case isVolatile:
		return hiddenAfter(start, report.Random, text)
	case isHole && key != "value" && key != "name", u.search.HasShort(value), !u.keys[key] && u.search.HasShort(text), u.confidential() && digest.MatchString(value):
		return hiddenAfter(start, report.Derived, text)
	case classify.IsCredential(name):
		return hiddenAfter(start, report.Payload, text)
	}
	if at := urlPassword.FindStringSubmatchIndex(text); at != nil {
		return line{report.Spans{{Origin: report.Public, Text: text[:at[3]]}, {Origin: report.Payload}, {Origin: report.Public, Text: text[at[4]:]}}, text}
	}
	return publicLine(text)
}

// confidential reports whether the side has anything that a digest could reveal.
func (u unexplained) confidential() bool {
	return len(u.side.ByPath) > 0 || len(u.side.Payloads) > 0
}

func never(string) bool  { return false }
func always(string) bool { return true }
