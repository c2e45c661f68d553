package layout

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func describe(document string) string {
	var fields []string
	for f := range Parse(strings.Split(document, "\n")).All {
		if f.Lines != nil || f.Block != nil {
			fields = append(fields, fmt.Sprintf("%s=%s+%d^%d", f.Path, f.Text, len(f.Block), len(f.Above)))
		}
	}
	return strings.Join(fields, " ")
}

func TestFields(t *testing.T) {
	// Each field is PATH=TEXT, then how many lines it has as a block (+) and above it (^).
	for document, want := range map[string]string{
		"# one\n\na: 1 # two\nb:\n  c: x":               "/a=1 # two+0^2 /b=+0^0 /b/c=x+0^0",
		"env:\n- value: x\n  name: A\n-\n  - y":         "/env=+0^0 /env[A]/value=x+0^0 /env[A]/name=A+0^0 /env[][]=y+0^1",
		"a: |\n  # text\n\n  b: c\n\n# comment\nd: e":   "/a=|+3^0 /d=e+0^2",
		"a: one\n  two\nb:\n  three":                    "/a=one two+0^0 /b=three+0^0",
		"a: \"x\\\n  y\n  # z\"\n# \"c\"\nb: 'it''s #'": "/a=\"xy # z\"+0^0 /b='it''s #'+0^1",
		"\"k: é\": {a: 1,\n  b: 2}\nurl: http://x":      "/k: é={a: 1,+1^0 /url=http://x+0^0",
		"a: 1\r\nb: \"x\u2028y\"\r\nc: 2\r":             "/a=1\r+0^0 /b=\"x\u2028y\"\r+0^0 /c=2\r+0^0",
		"{\n  \"a\": 1\n}":                              "=+3^0",
		"? long\n  key\n: |\n  x\n? other\n: y":         "/long key=|+1^0 /other=y+0^0",
		"a: [":                                          "=+1^0",
	} {
		if got := describe(document); got != want {
			t.Errorf("%q:\n got %q\nwant %q", document, got, want)
		}
	}
}

func randomText(r *rand.Rand) string {
	pieces := []string{"word", " ", "\n", "# ", ": ", "- ", `"`, "'", `\`, "é", "|", "{", strings.Repeat("long ", 30), "\n  "}
	var b strings.Builder
	for range r.IntN(5) {
		b.WriteString(pieces[r.IntN(len(pieces))])
	}
	return b.String()
}

func randomNode(r *rand.Rand, depth int) *yaml.Node {
	node := &yaml.Node{Kind: []yaml.Kind{yaml.MappingNode, yaml.SequenceNode, yaml.ScalarNode}[min(r.IntN(2*depth+1), 2)]}
	if node.Kind == yaml.ScalarNode {
		node.SetString(randomText(r))
		node.Style = []yaml.Style{0, yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle, yaml.FoldedStyle}[r.IntN(4)]
		return node
	}
	for i := range 1 + r.IntN(3) {
		if node.Kind == yaml.MappingNode {
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint("k", i), HeadComment: []string{"", "note"}[r.IntN(2)]})
		}
		node.Content = append(node.Content, randomNode(r, depth+1))
	}
	return node
}

// Masking prints fields, so a line that belonged to none would vanish from the diff.
func TestEveryLineBelongsToOneField(t *testing.T) {
	divided := 0
	for seed := range uint64(2000) {
		encoded, err := yaml.Marshal(randomNode(rand.New(rand.NewPCG(seed, 0)), 0))
		if err != nil {
			t.Fatal(err)
		}
		root := Parse(strings.Split(string(encoded), "\n"))
		if got := root.Spelling(); got != string(encoded) {
			t.Fatalf("seed %d: got\n%s\nfrom\n%s", seed, got, encoded)
		}
		if root.Fields != nil {
			divided++
		}
	}
	if divided < 1900 {
		t.Errorf("only %d documents were divided into fields", divided)
	}
}
