package mask_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/helm/render/helm3"
	"helm-secrets-diff/internal/helm/render/helm4"
)

var cases = flag.Uint64("cases", 300, "how many seeds each masking property tries")

var (
	functions = []string{
		"upper", "lower", "title", "swapcase", "snakecase", `replace " " ""`, "trim", "b64enc", "b32enc", "b64enc | b64dec",
		"sha1sum", "sha256sum", "adler32sum", "quote", "squote", "urlquery", "toJson", "toYaml", "repeat 2",
		`printf "%x"`, `printf "user:%s@host"`, `replace "e" "3"`,
	}
	// In each, KEY is a unique key and VALUE a pipeline on a secret.
	placements = []string{
		`  KEY: {{ VALUE | quote }}`,
		`  KEY: {{ VALUE | toJson }}`,
		`  KEY: {{ printf "postgres://app:%s@%s/app" (VALUE) .Values.host | quote }}`,
		`  {{- dict "KEY" (VALUE) | toYaml | nindent 2 }}`,
		`  {{- dict "KEY" (dict "inner" (VALUE) "z" "public") | toYaml | nindent 2 }}`,
		`  {{- dict "KEY" (printf "a long line of options, which the writer will fold at a space -Dpassword=%s -Dhost=%s -Dmore=1" (VALUE) .Values.host) | toYaml | nindent 2 }}`,
		`  KEY: {{ dict "a" (VALUE) "b" "public" | toJson | quote }}`,
		"  KEY: |\n    {{- VALUE | nindent 4 }}",
		"  KEY: |\n    [section]\n    {{- printf \"password=%s\" (VALUE) | nindent 4 }}\n    mode=public",
		"  KEY:\n    - name: PUBLIC\n      value: admin\n    - name: OTHER\n      value: {{ VALUE | quote }}",
		"  KEY:\n    - {{ VALUE | quote }}\n    - public",
		`  # KEY is {{ VALUE | replace "\n" " " }}`,
		`  {{ printf "KEY-%s" (VALUE | sha1sum) }}: public`,
	}
	payloads = []string{"  KEY: {{ VALUE | quote }}", "  KEY: |\n    {{- VALUE | nindent 4 }}"}
	paths    = []string{"a", "b", "c"}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func pipeline(r *rand.Rand) string {
	steps := []string{".Values." + pick(r, paths), `default ""`}
	// Cutting comes first: where it would cut public text too, what is left
	// of that text shows that the secret was long.
	if r.IntN(5) == 0 {
		steps = append(steps, pick(r, []string{"len | toString", `regexFind "(?s)^.{0,12}"`, "trunc 1"}))
	}
	for range r.IntN(4) {
		steps = append(steps, pick(r, functions))
	}
	return strings.Join(steps, " | ")
}

// randomTemplate puts a plain value beside every use of a secret.
func randomTemplate(r *rand.Rand) string {
	var b strings.Builder
	fill := func(header string, from []string, plain bool) {
		b.WriteString("---\n" + header + "\n")
		for i := range 1 + r.IntN(4) {
			key := fmt.Sprint("key", i)
			b.WriteString(strings.NewReplacer("KEY", key, "VALUE", pipeline(r)).Replace(pick(r, from)) + "\n")
			if plain && r.IntN(2) == 0 {
				fmt.Fprintf(&b, "  plain%d: {{ .Values.host }}\n", i)
			}
		}
	}
	fill("apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: widget\nspec:\n  first: {{ .Values.host }}", placements, true)
	fill("apiVersion: v1\nkind: Secret\nmetadata:\n  name: secret\nstringData:", payloads, false)
	if r.IntN(3) == 0 {
		fill("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: named-{{ "+pipeline(r)+" | sha256sum | trunc 10 }}\ndata:", placements, false)
	}
	return b.String()
}

// randomSecret starts with first, and has one of the lengths that are odd or even.
func randomSecret(r *rand.Rand, first string, parity int) string {
	alphabet := []rune(pick(r, []string{
		"abcdefghijklmnopqrstuvwxyz", "0123456789", "abcXYZ0189+/=", `aB3!"#$%&'()*,-.:;<>?@[\]^_{|}~ `, "aB3 é€ß", "abcXYZ019\n",
	}))
	secret := first
	for range pick(r, []int{2, 5, 12, 30, 150}) {
		secret += string(pick(r, alphabet))
	}
	if secret += "z"; len(secret)%2 != parity {
		secret += "z"
	}
	return secret
}

// history is a set of secrets before and after. rotated says which change.
func randomHistory(r *rand.Rand, rotated map[string]bool) (before, after map[string]any) {
	before, after = map[string]any{}, map[string]any{}
	for _, path := range paths {
		before[path] = randomSecret(r, pick(r, []string{"k", "M", "7"}), 0)
		if after[path] = before[path]; rotated[path] {
			after[path] = randomSecret(r, pick(r, []string{"p", "W", "4"}), 1)
		}
	}
	return before, after
}

func withHost(values map[string]any, host string) map[string]any {
	values = maps.Clone(values)
	values["host"] = host
	return values
}

func eachSeed(t *testing.T, property func(f *fixture, r *rand.Rand) (failure string)) {
	f := newFixture(t)
	failures := 0
	for seed := range *cases {
		f.helm = []render.Engine{helm3.Engine{}, helm4.Engine{}}[seed%2]
		if failure := property(f, rand.New(rand.NewPCG(seed, 1))); failure != "" {
			t.Errorf("seed %d: %s", seed, failure)
			if failures++; failures == 5 {
				return
			}
		}
	}
}

// If the output is the same for any two sets of secrets, it says nothing about either.
func TestOutputDoesNotDependOnSecrets(t *testing.T) {
	eachSeed(t, func(f *fixture, r *rand.Rand) string {
		old := randomTemplate(r)
		new := old
		rotated := map[string]bool{"a": true, "b": r.IntN(2) == 0}
		host, forgotten := pick(r, []string{"host=db-a", "host=db-b"}), r.IntN(5) == 0
		if r.IntN(4) == 0 {
			// Two pipelines may agree on one secret and not on another, which
			// would be a different pattern of change.
			new, rotated = randomTemplate(r), map[string]bool{"a": true, "b": true, "c": true}
		}
		var outputs [2]string
		var secrets []map[string]any
		for i := range outputs {
			before, after := randomHistory(r, rotated)
			if secrets = append(secrets, before, after); forgotten {
				after = nil
			}
			f.deploy(old, withHost(before, "db-a"))
			if outputs[i] = f.diff(new, after, []string{host}, "diff", "structured", "markdown"); strings.HasPrefix(outputs[i], "error") {
				return outputs[i] + "\n" + new
			}
		}
		if outputs[0] != outputs[1] {
			return fmt.Sprintf("\n%s\nsecrets: %q\n%s", firstDifference(outputs[0], outputs[1]), secrets, old)
		}
		return ""
	})
}

// Masking everything would pass the test above, but not this one.
func TestPlainChangesBesideSecretsStayVisible(t *testing.T) {
	eachSeed(t, func(f *fixture, r *rand.Rand) string {
		template := randomTemplate(r)
		before, after := randomHistory(r, map[string]bool{"a": true})
		f.deploy(template, withHost(before, "db-a"))
		output := f.diff(template, after, []string{"host=db-b"}, "diff")
		for line := range strings.Lines(template) {
			key, isPlain := strings.CutSuffix(line, "{{ .Values.host }}\n")
			if isPlain && (!strings.Contains(output, "- "+key+"db-a\n") || !strings.Contains(output, "+ "+key+"db-b\n")) {
				return fmt.Sprintf("%s is hidden\n%s\n%s", key, output, template)
			}
		}
		if folded := strings.Count(template, "-Dhost="); strings.Count(output, "-Dhost=db-b") < folded {
			return fmt.Sprintf("a folded line's host is hidden\n%s\n%s", output, template)
		}
		if urls := strings.Count(template[:strings.Index(template, "kind: Secret")], "postgres://"); strings.Count(output, `@db-b/app"`) < urls {
			return fmt.Sprintf("a URL's host is hidden\n%s\n%s", output, template)
		}
		return ""
	})
}

// A large stand-in would make the loop run away.
func TestEncryptedNumbersMayDriveLoops(t *testing.T) {
	f := newFixture(t)
	f.helm = helm4.Engine{}
	const template = `apiVersion: v1
kind: ConfigMap
metadata:
  name: app
data:
  count: "{{ .Values.count }}"
  pin: "{{ .Values.pin }}"
  peers: "{{ range until (int .Values.count) }}{{ range until (int $.Values.count) }}x{{ end }}{{ end }}"
`
	f.deploy(template, map[string]any{"count": 3.0, "pin": 1234567.0})
	output := f.diff(template, map[string]any{"count": 4, "pin": 42}, nil, "diff")
	for _, want := range []string{`count: "<secret count (new)>"`, `pin: "<secret pin (old)>"`, `pin: "<secret pin (new)>"`, `peers: "<derived from secrets (new)>"`} {
		if !strings.Contains(output, want) {
			t.Errorf("%s is missing from\n%s", want, output)
		}
	}
}
