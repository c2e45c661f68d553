package words

import (
	"reflect"
	"strings"
	"sync"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/kubernetes/scheme"
)

// constants are the values that Kubernetes and Helm define, which no Go type lists.
const constants = `true false null 0 1 2 3 4 5 6 7 8 9
	app kubernetes k8s io helm sh meta chart release managed by instance component part of version name namespace
	hook pre post install upgrade rollback delete test weight policy before creation succeeded failed keep checksum
	Always Never IfNotPresent OnFailure TCP UDP SCTP HTTP HTTPS ClusterIP NodePort LoadBalancer ExternalName None
	Cluster Local ClusterFirst Default SingleStack IPv4 IPv6 RollingUpdate Recreate OnDelete OrderedReady Parallel
	ReadWriteOnce ReadWriteMany ReadOnlyMany Filesystem Retain RuntimeDefault ALL Opaque Memory Namespaced Prefix
	Exact ImplementationSpecific In NotIn Exists Equal NoSchedule NoExecute Egress File dev termination log scheduler
	get list watch create update patch`

// Values returns the words that Kubernetes uses as values: constants, API groups and kinds.
var Values = sync.OnceValue(func() Set {
	set := Set{}
	set.Add(constants)
	for kind := range scheme.Scheme.AllKnownTypes() {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		set.Add(kind.String() + " " + resource.Resource)
	}
	return set
})

// Fields returns the names of the fields of Kubernetes' own kinds.
var Fields = sync.OnceValue(func() Set {
	set, seen := Set{}, map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(t.Elem())
		case reflect.Struct:
			for field := range t.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				set.Add(name)
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[apiextensions.CustomResourceDefinition]())
	for _, t := range scheme.Scheme.AllKnownTypes() {
		visit(t)
	}
	return set
})
