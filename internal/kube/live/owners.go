package live

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/values/tree"
)

// Owner is one managedFields entry, narrowed to the field at hand.
type Owner struct {
	Manager, Subresource string
	Time                 time.Time
	Fields               map[string]any
}

// OwnersOf returns the entries of an object's managedFields.
func OwnersOf(object *unstructured.Unstructured) []Owner {
	entries, _ := manifest.Pointer{"metadata", "managedFields"}.Get(object.Object).([]any)
	var owners []Owner
	for _, entry := range entries {
		entry, _ := entry.(map[string]any)
		o := Owner{Manager: tree.Text(entry["manager"]), Subresource: tree.Text(entry["subresource"])}
		o.Time, _ = time.Parse(time.RFC3339, tree.Text(entry["time"]))
		o.Fields, _ = entry["fieldsV1"].(map[string]any)
		if len(o.Fields) > 0 {
			owners = append(owners, o)
		}
	}
	return owners
}

// Narrow keeps the owners of one child. Whoever owns a value without listing
// its children owns it whole.
func Narrow(owners []Owner, matches func(key string) bool) []Owner {
	var narrowed []Owner
	for _, o := range owners {
		if len(o.Fields) == 0 {
			narrowed = append(narrowed, o)
		}
		for key, child := range o.Fields {
			if matches(key) {
				o.Fields, _ = child.(map[string]any)
				narrowed = append(narrowed, o)
				break
			}
		}
	}
	return narrowed
}

// NarrowToKey is Narrow for one key of a map.
func NarrowToKey(owners []Owner, key string) []Owner {
	var narrowed []Owner
	for _, o := range owners {
		if child, ok := o.Fields["f:"+key].(map[string]any); ok || len(o.Fields) == 0 {
			o.Fields = child
			narrowed = append(narrowed, o)
		}
	}
	return narrowed
}

// ManagerOf returns the name under which Helm writes the object. Programs
// that embed Helm, such as Terraform's provider, use their own.
func ManagerOf(object *unstructured.Unstructured) string {
	owners := OwnersOf(object)
	if slices.ContainsFunc(owners, func(o Owner) bool { return o.Manager == HelmManager }) {
		return HelmManager
	}
	for _, key := range []string{"metadata", "annotations", nameAnnotation} {
		owners = NarrowToKey(owners, key)
	}
	for _, o := range owners {
		if !strings.HasPrefix(o.Manager, "kubectl") {
			return o.Manager
		}
	}
	return HelmManager
}
