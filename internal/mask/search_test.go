package mask

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func TestBackstopFindsEverySpelling(t *testing.T) {
	const value = `pa"ss/w<rd 9!`
	s := newSearcher()
	s.add(value, part{secret, "db.password"}, never)
	s.add("first-line-1\nsecond-line-2\n", part{secret, "key"}, never)
	s.add("admin", part{secret, "user"}, never)
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	const named, other = "a: <secret db.password> b", "a: <derived from secrets> b"
	for text, want := range map[string]string{
		value: named, strings.ToUpper(value): named, url.QueryEscape(value): named, `pa\"ss/w\u003crd 9!`: named,
		encode(value): other, encode("x" + value + "y"): other, encode("xy" + value): other,
		fmt.Sprintf("%x", sha256.Sum256([]byte(value))): other, fmt.Sprintf("%x", sha256.Sum256([]byte("admin"))): other,
		"second-line-2": "a: <secret key> b",
		// Blanking a short word would tell what the secret is.
		"admin": "a: admin b",
	} {
		if got := s.scrub(publicLine("a: " + text + " b")).show(nil); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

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
			if err != nil || strings.ContainsFunc(string(decoded), func(r rune) bool { return !isWordByte(byte(r)) }) {
				t.Errorf("%s decodes to %q, %v", token, decoded, err)
			}
		}
	}
}
