package mask

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/support/sanitize"
)

var (
	fieldStep = regexp.MustCompile(`[^.\[\]]+`)
	// mentionedField finds the field in errors that have no separate causes.
	mentionedField = regexp.MustCompile(`(?:Go struct field \w*\.?|unknown field \\?"|: \.)([\w.\[\]-]+)`)
	quotedText     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	deniedBy       = regexp.MustCompile(`(admission webhook "[\w.-]+"|ValidatingAdmissionPolicy '[\w.-]+')`)
)

// rejection quotes the server only about an object that no secret touches.
func (m *masker) rejection(r *notes.Rejection) *exit.Error {
	for _, s := range m.sides() {
		s.want(r.Object)
	}
	// The server saw the whole object, whatever --ignore leaves out of the diff.
	open := !slices.ContainsFunc(m.body(r.Object.Base), func(l line) bool { return !l.IsPublic() })
	message := m.name(r.Object) + " " + r.Reason
	var causes []string
	for _, cause := range r.Causes {
		if cause.Message != "" && (m.Mode != Masked || open && m.quotesOnly(r.Object.Base, cause)) {
			causes = append(causes, strings.TrimPrefix(cause.Field+": "+m.outside(cause.Message), ": "))
		} else {
			causes = append(causes, m.cause(r, cause))
		}
	}
	slices.Sort(causes)
	for _, cause := range slices.Compact(causes) {
		message += "\n  " + cause
	}
	failure := exit.Render.Errorf("%s", sanitize.Inert(message))
	return failure.Try("%s", cmp.Or(r.Hint, "fix the chart or its values; --disable-validation skips this check"))
}

// quotesOnly is false for a complaint that may hold what the live object has beyond object.
func (m *masker) quotesOnly(object *manifest.Object, c notes.Cause) bool {
	const longest = 500
	if c.Field == "patch" || len(c.Message) >= longest {
		return false
	}
	history, complete := m.history()
	if complete && !m.confidential() && !slices.ContainsFunc(history, (*side).holdsSecrets) {
		return true
	}
	return !slices.ContainsFunc(quotedText.FindAllString(deniedBy.ReplaceAllString(c.Message, ""), -1), func(quoted string) bool {
		text, _ := strconv.Unquote(quoted)
		return !strings.Contains(object.Text, text) && !m.isPublicWords(m.sideOf(object), claim{part: rowPart, text: text})
	})
}

func (m *masker) cause(r *notes.Rejection, c notes.Cause) string {
	problem := strings.ToLower(strings.TrimPrefix(c.Type, "FieldValue"))
	if c.Field == "" || c.Field == "patch" {
		c.Field, problem = "", "a field is unknown or has the wrong type"
		if denier := deniedBy.FindString(c.Message); denier != "" {
			return "denied by " + denier
		}
		if matches := mentionedField.FindAllStringSubmatch(c.Message, -1); matches != nil {
			c.Field = matches[len(matches)-1][1]
		}
	}
	return strings.Trim(m.fieldPath(c.Field, r.Object.Base)+": "+problem, ": ")
}

// fieldPath hides the steps of a path that masking has hidden in the objects:
// an unquoted secret such as {x} becomes a key.
func (m *masker) fieldPath(path string, objects ...*manifest.Object) string {
	return fieldStep.ReplaceAllStringFunc(path, func(step string) string {
		asKey := regexp.MustCompile(`(?m)(^|[\s{,"'.])` + regexp.QuoteMeta(step) + `["']?[:./]`)
		shown := slices.ContainsFunc(objects, func(o *manifest.Object) bool { return asKey.MatchString(m.shown[o]) })
		// A step that the objects lack, such as a required field, cannot have come from a secret.
		absent := !m.known.Reveals(step) && !slices.ContainsFunc(objects, func(o *manifest.Object) bool { return strings.Contains(o.Text, step) })
		isPosition := strings.Contains(path, "["+step+"]") && strings.Trim(step, "0123456789") == "" && len(step) < 3
		if m.Mode != Masked || shown || absent || isPosition || step == "stringData" {
			return step
		}
		return "<hidden>"
	})
}
