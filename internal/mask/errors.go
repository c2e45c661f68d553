package mask

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask/scan"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/support/sanitize"
	"helm-secrets-diff/internal/values"
)

// failure returns err as it may be printed.
func (m *masker) failure(err error) error {
	failure := exit.Describe(err)
	if failed, ok := errors.AsType[render.Error](err); ok {
		failure = m.renderFailure(failed.Cause)
	} else if rejection, ok := errors.AsType[*notes.Rejection](err); ok {
		failure = m.rejection(rejection)
	}
	lines := strings.Split(failure.Error(), "\n")
	for i, message := range lines {
		lines[i] = m.search.Scrub(report.Plain(message)).String()
	}
	return failure.Class.Errorf("%s", strings.Join(lines, "\n")).Try("%s", failure.Hint)
}

// renderFailure shows those lines of the error that also occur without the
// secrets. For the others it gives the place and the cause.
func (m *masker) renderFailure(cause error) *exit.Error {
	message := cause.Error()
	s := m.new
	locked := slices.ContainsFunc(slices.Concat(m.Named, m.Decrypted), func(file values.Named) bool { return file.Locked })
	if m.Mode != Masked || !locked && !s.needsProbe() {
		return exit.Render.Errorf("%s", message)
	}
	var shared outline
	if !locked {
		shared = s.errorOutline()
	}
	var lines []string
	for real := range strings.SplitSeq(strings.TrimRight(message, "\n"), "\n") {
		at := slices.IndexFunc(shared, func(l line) bool {
			return !l.Has(report.Derived) && (l.real == real || !l.IsPublic() && l.spells(real, s.ByPath) || l.Has(report.Secret) && len(l.prefix()) > scan.Shortest && l.fits(real))
		})
		path := schemaPath.FindString(real)
		switch {
		case at >= 0:
			lines = append(lines, shared[at].String())
		case schemaHeading.MatchString(real) && strings.HasPrefix(message, "values don't meet"):
			lines = append(lines, real)
		case path != "" && strings.HasPrefix(message, "values don't meet"):
			lines = append(lines, path+" does not meet the schema")
		default:
			return exit.Render.Errorf("%s", m.placeAndCause(cause)).
				Try("the full message would quote a secret; read it with --show-secrets where the output is not logged")
		}
	}
	return exit.Render.Errorf("%s", strings.Join(lines, "\n"))
}

// errorOutline returns the error that the chart gives with stand-ins, if any.
func (s *side) errorOutline() outline {
	standIns, messages := s.subject().Errors(s.renderers()[0])
	if standIns == nil {
		return nil
	}
	return outliner{standIns}.outline(strings.Split(messages[0], "\n"), strings.Split(messages[1], "\n"))
}

var (
	templatePlace = regexp.MustCompile(`[\w.-]+(?:/charts/[\w.-]+)*/templates/[\w./-]*\w(?::\d+){0,2}`)
	schemaHeading = regexp.MustCompile(`^(values don't meet the specifications.*|[\w.-]+:|)$`)
	schemaPath    = regexp.MustCompile(`^\s*- (at '[^']*'|[\w.]+):`)
	failedCall    = regexp.MustCompile(`error calling (\w+):`)
	exitStatus    = regexp.MustCompile(`exit status \d+|signal: \w+`)
)

func (m *masker) placeAndCause(cause error) string {
	message := cause.Error()
	_, inPostRenderer := errors.AsType[render.PostRendererError](cause)
	// Helm flattens its other errors to text. It names the place before it quotes anything.
	place := cmp.Or(templatePlace.FindString(message), "the chart")
	switch call := failedCall.FindStringSubmatch(message); {
	case inPostRenderer, strings.Contains(message, "post rendered output"):
		return strings.TrimSuffix("the post-renderer failed: "+exitStatus.FindString(message), ": ")
	case strings.Contains(message, "YAML parse error"), strings.Contains(message, "error merging manifests"):
		return place + ": the rendered text is not valid YAML" + yamlLine(message) + "; a secret probably needs 'quote', 'toYaml' or 'nindent'"
	case strings.Contains(message, "cannot parse template"):
		return place + ": a value passed to tpl is not a valid template; a secret may contain '{{'"
	case strings.HasPrefix(message, "execution error at"):
		return place + ": the chart refused a value with 'fail' or 'required'"
	case call != nil && m.inChart(call[1]):
		return place + ": the function " + call[1] + " failed on a value that depends on a secret"
	default:
		return place + ": rendering failed on a value that depends on a secret"
	}
}

var lineNumber = regexp.MustCompile(`yaml: (line \d+):`)

func yamlLine(message string) string {
	if match := lineNumber.FindStringSubmatch(message); match != nil {
		return " at " + match[1]
	}
	return ""
}

var (
	fieldStep = regexp.MustCompile(`[^.\[\]]+`)
	// mentionedField finds the field in errors that have no separate causes.
	mentionedField = regexp.MustCompile(`(?:Go struct field \w*\.?|unknown field \\?"|: \.)([\w.\[\]-]+)`)
	deniedBy       = regexp.MustCompile(`(admission webhook "[\w.-]+"|ValidatingAdmissionPolicy '[\w.-]+')`)
)

// rejection quotes the server only about an object that no secret touches.
func (m *masker) rejection(r *notes.Rejection) *exit.Error {
	for _, s := range m.sides() {
		s.want(r.Object)
	}
	if _, masked := m.shown[r.Object.Base]; !masked {
		m.body(r.Object)
	}
	open := m.Mode != Masked || !m.touched[r.Object.Base] && !r.Object.IsSecret()
	message := m.name(r.Object) + " " + r.Reason
	var causes []string
	for _, cause := range r.Causes {
		// The error for a patch holds the whole live object.
		if open && cause.Message != "" && (m.Mode != Masked || cause.Field != "patch" && len(cause.Message) < 500) {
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
		absent := !m.search.Reveals(step) && !slices.ContainsFunc(objects, func(o *manifest.Object) bool { return strings.Contains(o.Text, step) })
		isPosition := strings.Contains(path, "["+step+"]") && strings.Trim(step, "0123456789") == "" && len(step) < 3
		if m.Mode != Masked || shown || absent || isPosition || step == "stringData" {
			return step
		}
		return "<hidden>"
	})
}
