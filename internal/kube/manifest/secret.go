package manifest

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
)

// Payload returns a Secret's values as the API server would store them, with
// stringData over data. A value that is not base64 is returned as written,
// and its key is listed in invalid.
func Payload(secret map[string]any) (payload map[string]string, invalid []string) {
	payload = map[string]string{}
	data, _ := secret["data"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		encoded, isString := data[key].(string)
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		payload[key] = string(decoded)
		if err != nil || !isString && data[key] != nil {
			payload[key] = fmt.Sprint(data[key])
			invalid = append(invalid, key)
		}
	}
	stringData, _ := secret["stringData"].(map[string]any)
	for key, value := range stringData {
		payload[key] = ""
		if value != nil {
			payload[key] = fmt.Sprint(value)
		}
	}
	return payload, invalid
}
