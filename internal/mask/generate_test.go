package mask_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"helm-secrets-diff/internal/plan"
	"helm-secrets-diff/internal/plan/diff"
)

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
		`  KEY: {{ printf "%s-%s" (VALUE) uuidv4 | quote }}`,
		`  KEY: {{ printf "%s at %s" (VALUE) (now | date "2006-01-02 15:04:05.000000") | quote }}`,
		"  KEY:\n  {{- range $k, $v := (dict (VALUE | sha1sum) (VALUE)) }}\n    k{{ $k }}: {{ print $v (randAlpha 8) | quote }}\n  {{- end }}",
	}
	payloads = []string{"  KEY: {{ VALUE | quote }}", "  KEY: |\n    {{- VALUE | nindent 4 }}"}
	lookup   = `((lookup "v1" "Secret" "default" "db").data | default dict).k | default "" | b64dec`
	paths    = []string{"a", "b", "c"}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// generator writes templates.
type generator struct {
	*rand.Rand
	looksUp bool
	// reproducible is set if the template can be rendered again as it was.
	// Otherwise masking goes by words, and two things stay visible: a single
	// character inside public text, and that toYaml made a block of such text.
	reproducible bool
}

func (g generator) pipeline() string {
	steps := []string{".Values." + pick(g.Rand, paths), `default ""`}
	if g.looksUp && g.IntN(3) == 0 {
		steps = []string{lookup}
	}
	// Cutting comes first: where it would cut public text too, what is left
	// of that text shows that the secret was long.
	if cuts := []string{`regexFind "(?s)^.{0,12}"`, "len | toString", "trunc 1"}; g.IntN(5) == 0 && g.reproducible {
		steps = append(steps, pick(g.Rand, cuts))
	} else if g.IntN(8) == 0 {
		steps = append(steps, cuts[0])
	}
	for range g.IntN(4) {
		steps = append(steps, pick(g.Rand, functions))
	}
	return strings.Join(steps, " | ")
}

// template puts a plain value beside every use of a secret.
func (g generator) template() string {
	var b strings.Builder
	fill := func(header string, from []string, plain bool) {
		b.WriteString("---\n" + header + "\n")
		for i := range 1 + g.IntN(4) {
			key := fmt.Sprint("key", i)
			placement := pick(g.Rand, from)
			for !g.reproducible && strings.Contains(placement, "will fold") {
				placement = pick(g.Rand, from)
			}
			b.WriteString(strings.NewReplacer("KEY", key, "VALUE", g.pipeline()).Replace(placement) + "\n")
			if plain && g.IntN(2) == 0 {
				fmt.Fprintf(&b, "  plain%d: {{ .Values.host }}\n", i)
			}
		}
	}
	fill("apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: widget\nspec:\n  first: {{ .Values.host }}", placements, true)
	fill("apiVersion: v1\nkind: Secret\nmetadata:\n  name: secret\nstringData:", payloads, false)
	if g.IntN(3) == 0 {
		fill("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: named-{{ "+g.pipeline()+" | sha256sum | trunc 10 }}\ndata:", placements, false)
	}
	return b.String()
}

// randomSecret starts with first, and has one of the lengths that are odd or even.
func randomSecret(r *rand.Rand, first string, parity int) string {
	alphabet := []rune(pick(r, []string{
		"abcdefghijklmnopqrstuvwxyz", "0123456789", "abcXYZ0189+/=", `aB3!"#$%&'()*,-.:;<>?@[\]^_{|}~ `, "aB3 é€ß", "abcXYZ019\n",
	}))
	secret := first + "q"
	for range pick(r, []int{2, 5, 12, 30, 150}) {
		secret += string(pick(r, alphabet))
	}
	if secret += "z"; len(secret)%2 != parity {
		secret += "z"
	}
	return secret
}

// randomHistory returns a set of secrets before and after. rotated says which change.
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

// fussy makes a chart fail with stand-ins: one secret is an enum, and one has a fixed length.
const fussy = `{{- if not (has (.Values.mode | default "slow") (list "slow" "fast" "turbo")) }}{{ fail "unknown mode" }}{{ end }}
{{- if and .Values.sized (ne (len .Values.sized) 10) }}{{ fail "wrong size" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: fussy
data:
  mode: {{ .Values.mode | default "slow" }}
  sized: {{ .Values.sized | default "" | upper | quote }}
`

// scenario is everything about an upgrade but its secrets.
type scenario struct {
	old, new chart
	request  plan.Upgrade
	rotated  map[string]bool
	// forgotten leaves out the secrets file, and lookupGone deletes the Secret that was read.
	forgotten, lookupGone, fails bool
}

func randomScenario(r *rand.Rand) scenario {
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	s := scenario{rotated: map[string]bool{"a": true, "b": oneIn(2)}, forgotten: oneIn(6), fails: oneIn(10)}
	s.request.Values.Set = []string{pick(r, []string{"host=db-a", "host=db-b"})}
	g := generator{Rand: r, looksUp: oneIn(4)}
	if g.looksUp {
		s.request.NoLookup, s.lookupGone = oneIn(4), oneIn(4)
	}
	g.reproducible = !s.request.NoLookup && !s.lookupGone
	s.old = chart{template: g.template(), postRendered: oneIn(6)}
	s.new = s.old
	if oneIn(4) {
		// Two pipelines may agree on one secret and not on another, which
		// would be a different pattern of change.
		s.new.template, s.rotated = g.template(), map[string]bool{"a": true, "b": true, "c": true}
	}
	if oneIn(4) {
		sub := func() string {
			text := generator{Rand: r}.template()
			return strings.NewReplacer("name: widget", "name: sub-widget", "name: secret", "name: sub-secret", "name: named-", "name: sub-").Replace(text)
		}
		s.old.sub = sub()
		s.new.sub = pick(r, []string{s.old.sub, sub(), ""})
	}
	if oneIn(6) {
		s.old.template, s.new.template = fussy+s.old.template, fussy+s.new.template
	}
	s.new.postRendered = s.old.postRendered != oneIn(10)
	if oneIn(6) {
		s.request.Compare.Ignore, _ = diff.ParseRules([]string{"*:/*/" + pick(r, []string{"key0", "key1", "first"})})
	}
	if s.fails {
		s.new.template += `{{ fail (printf "cannot use %s here" (` + g.pipeline() + `)) }}`
	}
	return s
}

// secrets returns one of the many histories that the scenario allows.
func (s scenario) secrets(r *rand.Rand) (before, after map[string]any) {
	before, after = randomHistory(r, s.rotated)
	before["sub"], after["sub"] = randomHistory(r, map[string]bool{"a": true, "b": true, "c": true})
	if strings.HasPrefix(s.old.template, fussy) {
		before["mode"], before["sized"] = pick(r, []string{"fast", "turbo"}), fmt.Sprintf("k%09x", r.Uint32())
		after["mode"], after["sized"] = before["mode"], fmt.Sprintf("p%09x", r.Uint32())
	}
	if s.forgotten {
		after = nil
	}
	return before, after
}
