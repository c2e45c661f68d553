package mask

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// seal precedes a value that is compared but never shown, whatever else is
// learned about it. YAML cannot contain the character.
const seal = "\x01"

// sealer writes YAML in which chosen values are sealed, each on one line.
type sealer struct{ values []string }

var sealedValue = regexp.MustCompile(`(?m)\bsealed-value-(\d+)$`)

func (s *sealer) hide(value any) string {
	s.values = append(s.values, fmt.Sprint(value))
	return "sealed-value-" + strconv.Itoa(len(s.values)-1)
}

func (s *sealer) lines(object *manifest.Object, data map[string]any) []string {
	encoded, err := yaml.Marshal(data)
	if err != nil {
		return unreadable(object)
	}
	text := sealedValue.ReplaceAllStringFunc(strings.TrimSuffix(string(encoded), "\n"), func(match string) string {
		if i, _ := strconv.Atoi(strings.TrimPrefix(match, "sealed-value-")); i < len(s.values) {
			return seal + strconv.Quote(s.values[i])
		}
		return match
	})
	return unfold(strings.Split(sourceComment(object)+text, "\n"))
}

func unreadable(object *manifest.Object) []string {
	return []string{"# " + seal + strconv.Quote(object.Text)}
}

func sourceComment(object *manifest.Object) string {
	if comment := "# Source: " + object.Source; object.Source != "" && strings.HasPrefix(object.Text, comment) {
		return comment + "\n"
	}
	return ""
}

// spell returns the lines of an object that masking works on. A Secret is
// written anew, as in helm-diff, so that its payload is found however the
// chart spelled it.
func (m *masker) spell(object *manifest.Object) []string {
	if !object.IsSecret() {
		return unfold(m.plan.Options.Split(object.Text))
	}
	data, err := object.Data()
	if err != nil {
		return unreadable(object)
	}
	var s sealer
	values, _ := manifest.Payload(data)
	data = tree.Copy(data)
	for key, value := range data {
		_, isMap := value.(map[string]any)
		switch {
		case (key == "data" || key == "stringData") && (isMap || value == nil):
			delete(data, key)
		case !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, key):
			// A payload under a mistyped or badly indented key.
			data[key] = s.hide(value)
		}
	}
	if annotations, _ := (manifest.Pointer{"metadata", "annotations"}).Get(data).(map[string]any); annotations[corev1.LastAppliedConfigAnnotation] != nil {
		annotations[corev1.LastAppliedConfigAnnotation] = s.hide(annotations[corev1.LastAppliedConfigAnnotation])
	}
	if len(values) > 0 {
		sealed := map[string]any{}
		for key, value := range values {
			sealed[key] = s.hide(value)
		}
		data["data"] = sealed
	}
	return s.lines(object, data)
}

// decoded is the text of a Secret under --show-secrets-decoded.
func decoded(object *manifest.Object) string {
	data, err := object.Data()
	if err != nil {
		return object.Text
	}
	values, _ := manifest.Payload(data)
	data = tree.Copy(data)
	delete(data, "data")
	if len(values) > 0 {
		data["stringData"] = values
	}
	encoded, err := yaml.Marshal(data)
	if err != nil {
		return object.Text
	}
	return sourceComment(object) + string(encoded)
}

// skeleton returns an object's fields without their values, for when nothing
// is known about where the secrets went.
func (m *masker) skeleton(object *manifest.Object) []line {
	data, err := object.Data()
	if err != nil {
		return []line{hiddenAfter("# ", report.Unknown, object.Text)}
	}
	var s sealer
	data = keypath.Replace(data, func(path string, leaf any) (any, bool) {
		if path == "apiVersion" || path == "kind" {
			return leaf, true
		}
		return s.hide(leaf), true
	})
	var lines []line
	for _, text := range s.lines(object, data) {
		visible, _, isSealed := strings.Cut(text, seal)
		start, key := head(visible)
		switch {
		case strings.HasPrefix(text, "# Source: "):
			lines = append(lines, publicLine(text))
		case key == "" && strings.Trim(visible, " -{}[]") != "", key != "" && !m.isKnownKey(key):
			// A key can be made from a secret too.
			lines = append(lines, line{report.Spans{{Origin: report.Public, Text: indentation.FindString(text)}, {Origin: report.Unknown}, {Origin: report.Public, Text: ":"}}, text})
			if isSealed {
				lines[len(lines)-1].Spans = append(lines[len(lines)-1].Spans, report.Span{Origin: report.Public, Text: " "}, report.Span{Origin: report.Unknown})
			}
		case isSealed:
			lines = append(lines, hiddenAfter(start, report.Unknown, text))
		default:
			lines = append(lines, publicLine(text))
		}
	}
	return lines
}

// unseal hides a sealed value, naming it if it is exactly one secret.
func unseal(l line) line {
	for i, p := range l.Spans {
		before, after, found := strings.Cut(p.Text, seal)
		if !found || p.Origin != report.Public {
			continue
		}
		value, rest := report.Span{Origin: report.Payload}, l.Spans[i+1:]
		if after == `"` && len(rest) == 2 && rest[0].Origin == report.Secret && rest[1].Text == `"` {
			value = rest[0]
		} else if (line{Spans: rest}).Has(report.Random) {
			value.Origin = report.Random
		}
		return line{append(l.Spans[:i:i], report.Span{Origin: report.Public, Text: before}, value), l.real}
	}
	// A hole that starts before the seal may be followed by some of the value.
	if strings.Contains(l.real, seal) && l.Has(report.Secret, report.Derived, report.Random) {
		return hiddenAfter(l.prefix(), report.Payload, l.real)
	}
	return l
}
