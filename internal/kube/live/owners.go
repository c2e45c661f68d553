package live

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/values/tree"
)

// owner is one managedFields entry, narrowed to the field at hand.
type owner struct {
	manager, operation, subresource string
	time                            time.Time
	fields                          map[string]any
}

func ownersOf(live *unstructured.Unstructured) []owner {
	entries, _ := manifest.Pointer{"metadata", "managedFields"}.Get(live.Object).([]any)
	var owners []owner
	for _, entry := range entries {
		entry, _ := entry.(map[string]any)
		o := owner{manager: tree.Text(entry["manager"]), operation: tree.Text(entry["operation"]), subresource: tree.Text(entry["subresource"])}
		o.time, _ = time.Parse(time.RFC3339, tree.Text(entry["time"]))
		if o.fields, _ = entry["fieldsV1"].(map[string]any); len(o.fields) > 0 {
			owners = append(owners, o)
		}
	}
	return owners
}

// narrow keeps the owners of one child. Whoever owns a value without listing
// its children owns it whole.
func narrow(owners []owner, matches func(key string) bool) []owner {
	var narrowed []owner
	for _, o := range owners {
		if len(o.fields) == 0 {
			narrowed = append(narrowed, o)
		}
		for key, child := range o.fields {
			if matches(key) {
				o.fields, _ = child.(map[string]any)
				narrowed = append(narrowed, o)
				break
			}
		}
	}
	return narrowed
}

func narrowToKey(owners []owner, key string) []owner {
	var narrowed []owner
	for _, o := range owners {
		if child, ok := o.fields["f:"+key].(map[string]any); ok || len(o.fields) == 0 {
			o.fields = child
			narrowed = append(narrowed, o)
		}
	}
	return narrowed
}

// managerOf returns the name under which Helm writes the object. Programs
// that embed Helm, such as Terraform's provider, use their own.
func managerOf(live *unstructured.Unstructured) string {
	owners := ownersOf(live)
	if slices.ContainsFunc(owners, func(o owner) bool { return o.manager == helmManager }) {
		return helmManager
	}
	for _, key := range []string{"metadata", "annotations", nameAnnotation} {
		owners = narrowToKey(owners, key)
	}
	for _, o := range owners {
		if !strings.HasPrefix(o.manager, "kubectl") {
			return o.manager
		}
	}
	return helmManager
}
