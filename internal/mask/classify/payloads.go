package classify

import (
	"encoding/base64"
	"index/suffixarray"
	"slices"
	"strings"
	"sync"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask/scan"
)

// payloadSet holds the values of one side's Secrets.
type payloadSet struct {
	values []string
	whole  map[string]bool
	index  func() *suffixarray.Index
}

func payloadsOf(objects []*manifest.Object) *payloadSet {
	set := &payloadSet{whole: map[string]bool{}}
	for _, object := range objects {
		if !object.IsSecret() {
			continue
		}
		data, _ := object.Data()
		payload, _ := manifest.Payload(data)
		for _, value := range payload {
			set.values = append(set.values, value)
			set.whole[value], set.whole[base64.StdEncoding.EncodeToString([]byte(value))] = true, true
		}
	}
	slices.Sort(set.values)
	set.index = sync.OnceValue(func() *suffixarray.Index { return suffixarray.New([]byte(strings.Join(set.values, "\x00"))) })
	return set
}

// holds reports whether a value went into a payload, whole or embedded.
func (s *payloadSet) holds(value string) bool {
	return s.whole[value] && len(value) >= 4 || len(value) >= scan.Shortest && len(s.index().Lookup([]byte(value), 1)) > 0
}
