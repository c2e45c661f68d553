package classify

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/strvals"

	"helm-secrets-diff/internal/values"
)

func parsed(t *testing.T, assignments string) map[string]any {
	values, err := strvals.Parse(assignments)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func TestSecrets(t *testing.T) {
	const stored = `db.host=db-a,db.password=old-Pw1,db.port=5432,note=text,labels.a\.b=x`
	supplying := func(assignments string, marks ...values.Mark) *values.Values {
		return &values.Values{Map: parsed(t, assignments), Marks: marks}
	}
	encrypted := values.Mark{Path: "db.password", Text: "new-Pw2"}
	for _, c := range []struct {
		name     string
		evidence Evidence
		// want lists the secrets' paths, with a ? for those that are presumed.
		want string
	}{
		{"no files", Evidence{}, "db.password?"},
		{"all supplied again", Evidence{Supplied: supplying(stored)}, ""},
		{"rotated", Evidence{Supplied: supplying(stored+",db.password=new-Pw2", encrypted)}, "db.password"},
		{"forgotten", Evidence{Supplied: supplying("db.host=db-b,note=changeme")}, `db.password? labels.a\.b? note?`},
		{"a guess overruled", Evidence{ShowKeys: []string{"db"}}, ""},
		{"but not a mark", Evidence{ShowKeys: []string{"*"}, Supplied: supplying("db.password=new-Pw2", encrypted)}, "db.password"},
		{"nor --mask-key", Evidence{ShowKeys: []string{"*"}, MaskKeys: []string{"*.host"}}, "db.host"},
		{"a key with dots", Evidence{ShowKeys: []string{"db"}, MaskKeys: []string{`labels["a.b"]`}}, `labels.a\.b`},
		{"a slip", Evidence{ShowKeys: []string{"db"}, MaskKeys: []string{"*.Pasword", "notes", "nope.nothing"}}, "db.password note"},
		{"decrypted out of sight", Evidence{Untraced: true, Supplied: supplying(stored), ShowKeys: []string{"db"}}, `labels.a\.b? note?`},
		{"cut by helmfile", Evidence{ShowKeys: []string{"db"}, Decrypted: []values.Named{{Marks: []values.Mark{{Path: "pw", Text: "textured9"}}}}}, "note?"},
		{"a template, by its keys", Evidence{ShowKeys: []string{"db"}, Named: []values.Named{{Template: "{{ if .X }}\nnote: {{ .Y }}\n{{ end }}"}}}, "note"},
		{"a template, by its text", Evidence{ShowKeys: []string{"db"}, Named: []values.Named{{Template: "{{ .Key }}: db-a"}}}, "db.host"},
	} {
		values := parsed(t, stored)
		found := New(c.evidence, values).Secrets(values, nil)
		var got []string
		for _, path := range slices.Sorted(maps.Keys(found.ByPath)) {
			got = append(got, path+map[bool]string{true: "?"}[found.Presumed[path]])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
