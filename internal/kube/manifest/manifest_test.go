package manifest

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func object(kind, name string) string {
	return "apiVersion: v1\nkind: " + kind + "\nmetadata:\n  name: " + name + "\n"
}

func TestParse(t *testing.T) {
	a, b, long := object("ConfigMap", "a"), object("Secret", "b"), "data:\n  a: |\n"+strings.Repeat("    kind: Other\n", 100)
	const both = "ConfigMap/a Secret/b"
	for name, c := range map[string]struct{ stream, want string }{
		"comment after the marker": {a + "--- # next\n" + b, both},
		"end marker":               {a + "...\n" + b, both},
		"content after the marker": {a + "--- {apiVersion: v1, kind: Secret, metadata: {name: b}}", both},
		"JSON without markers":     {`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}} {"apiVersion":"v1","kind":"Secret","metadata":{"name":"b"}}`, both},
		"indented marker":          {a + "data:\n  a: |\n    ---\n    kind: Secret\n", "ConfigMap/a"},
		"indented document":        {"  apiVersion: v1\n  kind: Secret\n  metadata: {name: b}\n", "Secret/b"},
		"only comments":            {"# nothing\n---\n" + a, "ConfigMap/a"},
		"repeated":                 {a + "---\n" + a, "ConfigMap/a ConfigMap/a#1"},
		"kind ending in List":      {object("AllowList", "a"), "AllowList/a"},
		"items that are data":      {object("AllowList", "a") + "items: [{host: x}]\n", "AllowList/a"},
		"list":                     {"apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: b}}]", "Secret/b"},
		"typed list":               {"apiVersion: v1\nkind: SecretList\nitems: [{metadata: {name: b}}]", "Secret/b"},
		"long":                     {long + b, "Secret/b"},
		"long, with an anchor":     {long + "  b: &name b\n" + object("Secret", "*name"), "Secret/b"},
		"long, with a quoted kind": {long + a + `"kind": Secret`, "Secret/a"},
	} {
		objects, err := new(Parser).Parse("default", c.stream)
		var got []string
		for _, o := range objects {
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%s/%s#%d", o.Kind, o.Name, o.Repeat), "#0"))
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestParseErrorsQuoteNothing(t *testing.T) {
	for _, stream := range []string{"hunter22", "kind: *hunter22", "metadata: {name: [hunter22]}", "hunter22: 1"} {
		_, err := new(Parser).Parse("default", "# Source: app/templates/a.yaml\n"+stream)
		if err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), "app/templates/a.yaml") {
			t.Errorf("%q: got %v", stream, err)
		}
	}
}

func TestEverySeparatorKeepsEveryObject(t *testing.T) {
	separators := []string{"---\n", "--- \n", "---\t\n", "--- # c\n", "...\n---\n", "---\n---\n", "\n\n---\n# Source: x\n"}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		var stream string
		var want, got []string
		for i := range 1 + r.IntN(6) {
			want = append(want, fmt.Sprint("o", i))
			stream += separators[r.IntN(len(separators))] + object("Secret", want[i])
		}
		if r.IntN(2) == 0 {
			stream = strings.ReplaceAll(stream, "\n", "\r\n")
		}
		objects, err := new(Parser).Parse("default", stream)
		for _, o := range objects {
			got = append(got, o.Name)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q: got %v, %v", stream, got, err)
		}
	}
}

// objectsIn returns the documents of stream that are maps with an entry.
func objectsIn(stream string) (found []*yaml.Node, ok bool) {
	for decoder := yaml.NewDecoder(strings.NewReader(stream)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return found, errors.Is(err, io.EOF)
		}
		if root := document.Content[0]; root.Kind == yaml.MappingNode && len(root.Content) > 0 {
			found = append(found, root)
		}
	}
}

// FuzzSplit checks that no piece holds two objects, where one could hide the
// other, and that nothing but markers and white space is lost.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"a: b\n---\nc: d", "a: b\r\n--- \r\nc: d\r\n", "--- {a: b}\n...\nc: |\n  ---\n", `{"a":1}{"b":2}`, object("List", "l") + "items: [{}]"} {
		f.Add(seed)
	}
	content := func(text string) []rune {
		return slices.DeleteFunc([]rune(text), func(r rune) bool { return strings.ContainsRune("-.\ufeff", r) || strings.TrimSpace(string(r)) == "" })
	}
	f.Fuzz(func(t *testing.T, stream string) {
		pieces := Split(stream)
		if got, want := content(strings.Join(pieces, "\n")), content(stream); !reflect.DeepEqual(got, want) && len(got)+len(want) > 0 {
			t.Errorf("text was lost: %q", pieces)
		}
		if _, err := new(Parser).Parse("default", stream); err != nil {
			return
		}
		for _, piece := range pieces {
			if found, ok := objectsIn(piece); ok && len(found) > 1 {
				t.Errorf("%q holds %d objects", piece, len(found))
			}
		}
	})
}
