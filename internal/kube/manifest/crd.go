package manifest

import "k8s.io/apimachinery/pkg/runtime/schema"

// DefinedKinds returns the kinds that the CRDs among objects serve.
func DefinedKinds(objects []*Object) ([]schema.GroupVersionKind, error) {
	var kinds []schema.GroupVersionKind
	for _, object := range objects {
		if !object.IsCRD() {
			continue
		}
		data, err := object.Data()
		if err != nil {
			return nil, err
		}
		group, _ := Pointer{"spec", "group"}.Get(data).(string)
		kind, _ := Pointer{"spec", "names", "kind"}.Get(data).(string)
		versions, _ := Pointer{"spec", "versions"}.Get(data).([]any)
		for _, version := range versions {
			if name, ok := (Pointer{"name"}).Get(version).(string); ok && (Pointer{"served"}).Get(version) == true {
				kinds = append(kinds, schema.GroupVersionKind{Group: group, Version: name, Kind: kind})
			}
		}
	}
	return kinds, nil
}
