package mask

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask/layout"
	"helm-secrets-diff/internal/values/tree"
)

// view picks the fields to mask from an object: its body, or its name.
type view func(*manifest.Object) *layout.Field

func nameView(o *manifest.Object) *layout.Field { return layout.Of("name", oneLine(o.Name)) }
func namespaceView(o *manifest.Object) *layout.Field {
	return layout.Of("namespace", oneLine(o.Namespace))
}
func oneLine(text string) string { return strings.ReplaceAll(text, "\n", " ") }

// bodyView spells every render of an object in one form.
func (m *masker) bodyView(form manifest.Form) view {
	return func(object *manifest.Object) *layout.Field {
		// Both sides are matched against the new one's stand-in renders.
		key := spelling{object, form}
		if m.layouts[key] == nil {
			m.layouts[key] = m.layoutOf(object, form)
		}
		return m.layouts[key]
	}
}

type spelling struct {
	object *manifest.Object
	form   manifest.Form
}

func (m *masker) layoutOf(object *manifest.Object, form manifest.Form) *layout.Field {
	if formed, err := object.As(form); err == nil {
		object = formed
	}
	if object.IsSecret() {
		return sealed(object)
	}
	return layout.Parse(m.plan.Options.Split(object.Text))
}

// sealed writes a Secret anew, as helm-diff does, so that its payload is found
// however the chart spelled it.
func sealed(object *manifest.Object) *layout.Field {
	data, err := object.Data()
	payload, _ := manifest.Payload(data)
	data = tree.Copy(data)
	// hidden holds the values that are taken out of data, by their fields' paths.
	hidden := map[string]string{}
	hide := func(parent map[string]any, path, key string, value string) {
		hidden[path+"/"+key], parent[key] = value, "sealed"
	}
	for key, value := range data {
		_, isMap := value.(map[string]any)
		switch {
		case (key == "data" || key == "stringData") && (isMap || value == nil):
			delete(data, key)
		case !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, key):
			hide(data, "", key, fmt.Sprint(value)) // A payload under a mistyped or badly indented key.
		}
	}
	const copyOfItself = corev1.LastAppliedConfigAnnotation
	if annotations, _ := (manifest.Pointer{"metadata", "annotations"}).Get(data).(map[string]any); annotations[copyOfItself] != nil {
		hide(annotations, "/metadata/annotations", copyOfItself, fmt.Sprint(annotations[copyOfItself]))
	}
	if len(payload) > 0 {
		keys := map[string]any{}
		for key, value := range payload {
			hide(keys, "/data", key, value)
		}
		data["data"] = keys
	}
	encoded, errEncode := yaml.Marshal(data)
	root := layout.Parse(strings.Split(sourceComment(object)+strings.TrimSuffix(string(encoded), "\n"), "\n"))
	if err != nil || errEncode != nil || root.Fields == nil {
		root, hidden = layout.Of("data", ""), map[string]string{"/data": object.Text}
	}
	for field := range root.All {
		if value, isHidden := hidden[field.Path]; isHidden {
			field.Seal(value)
		}
	}
	return root
}

func sourceComment(object *manifest.Object) string {
	if comment := "# Source: " + object.Source; object.Source != "" && strings.HasPrefix(object.Text, comment) {
		return comment + "\n"
	}
	return ""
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
