package scan

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"helm-secrets-diff/internal/report"
)

func TestBackstopFindsEverySpelling(t *testing.T) {
	const value = `pa"ss/w<rd 9!`
	s := New()
	s.Add(value, report.Span{Origin: report.Secret, Text: "db.password"}, Never)
	s.Add("first-line-1\nsecond-line-2\n", report.Span{Origin: report.Secret, Text: "key"}, Never)
	s.Add("admin", report.Span{Origin: report.Secret, Text: "user"}, Never)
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
		if got := s.Scrub(report.Plain("a: " + text + " b")).String(); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}
