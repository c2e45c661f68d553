package live

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"helm-secrets-diff/internal/manifest"
	"helm-secrets-diff/internal/tree"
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

// place is a field's position in the wanted and in the live object. They part
// in lists, which others may extend and reorder.
type place struct {
	wanted, live manifest.Pointer
	owners       []owner
}

// difference is a field that the chart sets and the live object does not match.
type difference struct {
	place
	want, have any
}

func (d difference) missing() bool { return d.have == nil }

// differences lists them for the fields of wanted alone, which leaves out
// defaults and whatever others added.
func differences(wanted map[string]any, live *unstructured.Unstructured) []difference {
	var w walk
	w.value(place{owners: ownersOf(live)}, wanted, live.Object)
	return w.found
}

type walk struct{ found []difference }

func (w *walk) value(at place, want, have any) {
	switch want := want.(type) {
	case nil:
		return
	case map[string]any:
		if entries, ok := have.(map[string]any); ok || have == nil {
			for _, key := range slices.Sorted(maps.Keys(want)) {
				if !reflect.DeepEqual(want[key], entries[key]) {
					w.value(place{at.wanted.Child(key), at.live.Child(key), narrowToKey(at.owners, key)}, want[key], entries[key])
				}
			}
			return
		}
	case []any:
		if items, ok := have.([]any); ok && w.list(at, want, items) || have == nil && len(want) == 0 {
			return
		}
	default:
		if sameScalar(at.wanted, want, have) {
			return
		}
	}
	w.found = append(w.found, difference{at, want, have})
}

// list returns false if the list differs as a whole.
func (w *walk) list(at place, want, have []any) bool {
	keys, merged := listKeys(at.owners)
	if !merged {
		// The list is one value, so an extra item changes it: a rule added to a Role.
		if len(want) != len(have) {
			return false
		}
		for i := range want {
			step := strconv.Itoa(i)
			w.value(place{at.wanted.Child(step), at.live.Child(step), at.owners}, want[i], have[i])
		}
		return true
	}
	for i, j := range matchItems(keys, want, have) {
		item := place{wanted: at.wanted.Child(strconv.Itoa(i)), live: at.live.Child(appendStep)}
		if j < 0 {
			w.found = append(w.found, difference{item, want[i], nil})
			continue
		}
		item.live = at.live.Child(strconv.Itoa(j))
		item.owners = narrow(at.owners, func(key string) bool {
			selector := itemSelector(key)
			return selector != nil && agree(slices.Collect(maps.Keys(selector)), selector, have[j])
		})
		w.value(item, want[i], have[j])
	}
	return true
}

// listKeys learns from managedFields whether a list is merged item by item,
// and by which fields. That holds for custom resources too.
func listKeys(owners []owner) (keys []string, merged bool) {
	for _, o := range owners {
		for key := range o.fields {
			if selector := itemSelector(key); selector != nil {
				return slices.Collect(maps.Keys(selector)), true
			}
			merged = merged || strings.HasPrefix(key, "v:")
		}
	}
	return nil, merged
}

func itemSelector(key string) map[string]any {
	var selector map[string]any
	if encoded, ok := strings.CutPrefix(key, "k:"); ok && json.Unmarshal([]byte(encoded), &selector) == nil {
		return selector
	}
	return nil
}

// agree passes over a key that want leaves to its default, such as a port's protocol.
func agree(keys []string, want, have any) bool {
	wanted, isMap := want.(map[string]any)
	if !isMap {
		return sameScalar(nil, want, have)
	}
	return !slices.ContainsFunc(keys, func(key string) bool {
		return wanted[key] != nil && !sameScalar(nil, wanted[key], manifest.Pointer{key}.Get(have))
	})
}

// matchItems returns the live position of each wanted item, or -1. An item
// whose key was edited, such as a port's number, is still known by its name.
func matchItems(keys []string, want, have []any) []int {
	positions := slices.Repeat([]int{-1}, len(want))
	taken := make([]bool, len(have))
	for _, by := range [][]string{append([]string{"name"}, keys...), keys, {"name"}} {
		for i, item := range want {
			if len(by) == 1 && by[0] == "name" && len(keys) > 0 && (manifest.Pointer{"name"}).Get(item) == nil && len(want) != len(have) {
				continue
			}
			for j := 0; positions[i] < 0 && j < len(have); j++ {
				if !taken[j] && agree(by, item, have[j]) {
					positions[i], taken[j] = j, true
				}
			}
		}
	}
	return positions
}

var quantityFields = []string{"limits", "requests", "hard", "capacity", "sizeLimit", "averageValue", "overhead", "storage", "size", "cpu", "memory"}

func sameScalar(at manifest.Pointer, want, have any) bool {
	if have == nil {
		return want == ""
	}
	_, wantString := want.(string)
	_, haveString := have.(string)
	a, b := tree.Text(want), tree.Text(have)
	if reflect.DeepEqual(want, have) || wantString == haveString && a != "" && a == b {
		return true
	}
	// Operators rewrite the quantities of custom resources as the server does for its own.
	if len(at) > 0 && at[0] == "spec" && slices.ContainsFunc(at, func(step string) bool { return slices.Contains(quantityFields, step) }) {
		first, errFirst := resource.ParseQuantity(a)
		second, errSecond := resource.ParseQuantity(b)
		return errFirst == nil && errSecond == nil && first.Cmp(second) == 0
	}
	return false
}
