package probe

import (
	"encoding/base64"
	"strings"
	"testing"
	"unicode"
)

func TestStandInsDifferEverywhere(t *testing.T) {
	for _, index := range []int{0, 7, 123456} {
		a, b := variants[0].text(index), variants[1].text(index)
		if variants[0].index(a) != index || variants[1].index(b) != index || len(a) == len(b) {
			t.Fatalf("%d: %s and %s", index, a, b)
		}
		for i := range a {
			if strings.EqualFold(a[i:i+1], b[i:i+1]) || strings.EqualFold(a[len(a)-1-i:][:1], b[len(b)-1-i:][:1]) {
				t.Errorf("%s and %s agree at %d", a, b, i)
			}
		}
		for _, token := range []string{a, b} {
			decoded, err := base64.StdEncoding.DecodeString(token)
			if err != nil || strings.ContainsFunc(string(decoded), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) || r > unicode.MaxASCII }) {
				t.Errorf("%s decodes to %q, %v", token, decoded, err)
			}
		}
	}
}
