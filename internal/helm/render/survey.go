package render

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm-secrets-diff/internal/values/keypath"
)

// Survey is what a chart's template actions mention. It only ever saves work:
// it says which extra renders and which templates can be skipped.
type Survey struct {
	files   []File
	actions []byte
}

// NewSurvey reads the chart's files and the values, since tpl can run either.
func NewSurvey(chart Chart, values ...map[string]any) *Survey {
	s := &Survey{files: chart.Files()}
	for _, file := range s.files {
		s.actions = appendActions(s.actions, file.Data)
	}
	for _, layer := range values {
		for _, leaf := range keypath.Leaves(layer) {
			if value, ok := leaf.(string); ok && strings.Contains(value, "{{") {
				s.actions = appendActions(s.actions, []byte(value))
			}
		}
	}
	return s
}

// eachAction calls visit with the bounds of every {{ action }} in template.
func eachAction(template []byte, visit func(start, end int)) {
	for end := 0; ; {
		start := bytes.Index(template[end:], []byte("{{"))
		if start < 0 {
			return
		}
		start += end
		end = start + actionLength(template[start:])
		visit(start, end)
	}
}

// actionLength looks past a "}}" inside a string.
func actionLength(action []byte) int {
	if bytes.HasPrefix(bytes.TrimLeft(action[2:], "- "), []byte("/*")) {
		if end := bytes.Index(action, []byte("*/")); end >= 0 {
			return end
		}
	}
	var quote byte
	for i := 2; i < len(action); i++ {
		switch c := action[i]; {
		case quote == '"' && c == '\\':
			i++
		case c == quote, quote == '"' && c == '\n':
			quote = 0
		case quote != 0:
		case c == '"', c == '`':
			quote = c
		case c == '}' && action[i-1] == '}':
			return i + 1
		}
	}
	return len(action)
}

func appendActions(actions, template []byte) []byte {
	eachAction(template, func(start, end int) { actions = append(append(actions, template[start:end]...), '\n') })
	return actions
}

func mentions(actions []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(actions, []byte(word)) })
}

// NeedsHelmVersion reports whether the host's exact version can matter.
func (s *Survey) NeedsHelmVersion() bool {
	return mentions(s.actions, ".HelmVersion", `"HelmVersion"`)
}

// MayVary reports whether two renders with the same values can differ.
func (s *Survey) MayVary() bool {
	return mentions(s.actions, "rand", "uuidv4", "shuffle", "now", "ago ", "genPrivateKey", "genCA",
		"genSelfSignedCert", "genSignedCert", "bcrypt", "htpasswd", "encryptAES")
}

// LooksUp reports whether the chart may read the cluster.
func (s *Survey) LooksUp() bool { return mentions(s.actions, "lookup") }

// Contains reports whether the chart's own files hold text, which is then public.
func (s *Survey) Contains(text string) bool {
	return slices.ContainsFunc(s.files, func(file File) bool { return bytes.Contains(file.Data, []byte(text)) })
}

// DistrustDefaults takes the default values out of Contains. Those of a stored
// chart include the user's, after --reuse-values.
func (s *Survey) DistrustDefaults() {
	s.files = slices.DeleteFunc(s.files, func(file File) bool { return file.Name == defaultsName })
}

// Needed reports whether template may contribute to the objects whose
// "# Source:" paths are given.
func (s *Survey) Needed(template File, sources []string) bool {
	base := path.Base(template.Name)
	if strings.HasPrefix(base, "_") || mentions(s.actions, base) ||
		slices.ContainsFunc(sources, func(source string) bool { return strings.HasSuffix(source, "/"+template.Name) }) {
		return true
	}
	// Others may use what it defines, or the values that it changes.
	return mentions(appendActions(nil, template.Data), "define", "block ", "set $", "set .", "merge")
}

var now = regexp.MustCompile(`([\s({|-])now([\s)}|.])`)

// ShiftClock makes a template's "now" a little over a minute later, so that a
// timestamp differs between two renders in the same second.
func ShiftClock(template []byte) []byte {
	if !bytes.Contains(template, []byte("now")) {
		return template
	}
	var shifted []byte
	copied := 0
	eachAction(template, func(start, end int) {
		shifted = append(shifted, template[copied:start]...)
		for i, piece := range bytes.Split(template[start:end], []byte(`"`)) {
			if i > 0 {
				shifted = append(shifted, '"')
			}
			if i%2 == 0 {
				piece = now.ReplaceAll(piece, []byte("$1(dateModify `61s` now)$2"))
			}
			shifted = append(shifted, piece...)
		}
		copied = end
	})
	return append(shifted, template[copied:]...)
}
