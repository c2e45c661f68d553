package diff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/databus23/helm-diff/v3/diff"
	helmdiff "github.com/databus23/helm-diff/v3/manifest"

	"helm-secrets-diff/internal/kube/manifest"
)

// edits checks that ops turn a into b, and counts those that change a line.
func edits(t *testing.T, a, b []string, ops []Op) int {
	t.Helper()
	var result []string
	changes := 0
	for _, op := range ops {
		switch op {
		case Same:
			result, a = append(result, a[0]), a[1:]
		case Remove:
			a, changes = a[1:], changes+1
		case Add:
			result, changes = append(result, b[len(result)]), changes+1
		}
	}
	if len(a) > 0 || !slices.Equal(result, b) {
		t.Fatal("the edits do not give the new text")
	}
	return changes
}

func TestEditsGiveTheNewText(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		distinct := []int{2, 20, 100000}[r.IntN(3)]
		var a, b []string
		for range r.IntN(700) {
			line := fmt.Sprint(r.IntN(distinct))
			if r.IntN(10) > 0 {
				a = append(a, line)
			}
			if r.IntN(10) > 0 {
				b = append(b, line)
			}
		}
		edits(t, a, b, Align(a, b))
		edits(t, a, b, Lines(a, b))
	}
}

func TestLongObjectChangedAtBothEndsHasASmallDiff(t *testing.T) {
	for _, distinct := range []int{25000, 7} {
		a := make([]string, 25000)
		for i := range a {
			a[i] = fmt.Sprint(i % distinct)
		}
		b := slices.Concat([]string{"first", "second"}, a[1:len(a)-1], []string{"last"})
		if changes := edits(t, a, b, Lines(a, b)); changes != 5 {
			t.Errorf("%d distinct lines: %d edits", distinct, changes)
		}
	}
}

func parse(t *testing.T, stream string) []*manifest.Object {
	t.Helper()
	objects, err := new(manifest.Parser).Parse("default", stream)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func TestRenamesAreHelmDiffs(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		side := func(prefix string) (stream string) {
			for i := range 1 + r.IntN(6) {
				stream += fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s%d\ndata:\n", prefix, i)
				for _, key := range r.Perm(3 + r.IntN(4)) {
					stream += fmt.Sprintf("  k%d: v%d\n", key, r.IntN(2))
				}
			}
			return stream
		}
		old, new := side("old"), side("new")
		report, _ := diff.ManifestReport(helmdiff.Parse(old, "default", false), helmdiff.Parse(new, "default", false), &diff.Options{FindRenames: 0.6})
		changes, err := Objects(parse(t, old), parse(t, new), Options{FindRenames: 0.6})
		var got, want []string
		for _, entry := range report.Entries {
			want = append(want, entry.ChangeType+entry.Key)
		}
		for _, change := range changes {
			got = append(got, string(change.Type)+change.Object().String())
		}
		if slices.Sort(got); err != nil || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("seed %d: got %v, %v; want %v", seed, got, err, want)
		}
	}
}

func TestWhatCountsAsAChange(t *testing.T) {
	const base = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: 'a:b'\nstringData:\n  key: one\nlist: [{x: 1}, {x: 1}]"
	for _, c := range []struct {
		old, new, ignore string
		options          Options
		changed          bool
	}{
		{old: "key: one", new: `key: "one"`, changed: true},
		{old: "key: one", new: `key: "one"`, options: Options{Normalise: true}},
		{old: "\n", new: "\r\n", changed: true},
		{old: "\n", new: "\r\n", options: Options{StripTrailingCR: true}},
		{old: "one", new: "two", ignore: "secret/a:b:/data/key"},
		{old: "one", new: "two", ignore: "Secret:/data/other", changed: true},
		{old: "one", new: "two", ignore: "Secret/a:/stringData", changed: true},
		{old: "x: 1", new: "x: 2", ignore: "*:/list/*/x"},
		{old: "x: 1", new: "x: 2", ignore: "*:/list/0/x", changed: true},
		{old: "metadata:", new: "metadata:\n  annotations: {a.io/b: c}", ignore: "*:/metadata/annotations/a.io~1*"},
	} {
		var err error
		if c.options.Ignore, err = ParseRules(strings.Fields(c.ignore)); err != nil {
			t.Fatal(err)
		}
		changes, err := Objects(parse(t, base), parse(t, strings.ReplaceAll(base, c.old, c.new)), c.options)
		if err != nil || len(changes) > 0 != c.changed {
			t.Errorf("%+v: got %d changes, %v", c, len(changes), err)
		}
	}
}
