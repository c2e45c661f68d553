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
	"helm-secrets-diff/internal/plan"
)

var (
	cases     = flag.Uint64("cases", 300, "how many seeds each masking property tries")
	firstSeed = flag.Uint64("seed", 0, "the first of them")
)

func withHost(values map[string]any, host string) map[string]any {
	values = maps.Clone(values)
	values["host"] = host
	return values
}

func setting(assignment string) (request plan.Upgrade) {
	request.Values.Set = []string{assignment}
	return request
}

func eachSeed(t *testing.T, property func(f *fixture, r *rand.Rand) (failure string)) {
	f := newFixture(t)
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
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
		s := randomScenario(r)
		var outputs [2]string
		var secrets []map[string]any
		for i := range outputs {
			before, after := s.secrets(r)
			f.lookedUp = randomSecret(r, "L", 0)
			secrets = append(secrets, before, after, map[string]any{"looked up": f.lookedUp})
			f.deploy(s.old, withHost(before, "db-a"))
			if s.lookupGone {
				f.lookedUp = ""
			}
			outputs[i] = f.diff(s.new, after, s.request, "diff", "structured", "markdown")
			if strings.HasPrefix(outputs[i], "error") != s.fails {
				return outputs[i] + "\n" + s.new.template
			}
		}
		if outputs[0] != outputs[1] {
			return fmt.Sprintf("\n%s\nsecrets: %q\n%+v", firstDifference(outputs[0], outputs[1]), secrets, s)
		}
		return ""
	})
}

// Masking everything would pass the test above, but not this one.
func TestPlainChangesBesideSecretsStayVisible(t *testing.T) {
	eachSeed(t, func(f *fixture, r *rand.Rand) string {
		template := generator{Rand: r, reproducible: true}.template()
		before, after := randomHistory(r, map[string]bool{"a": true})
		f.deploy(chart{template: template}, withHost(before, "db-a"))
		output := f.diff(chart{template: template}, after, setting("host=db-b"), "diff")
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
	f.deploy(chart{template: template}, map[string]any{"count": 3.0, "pin": 1234567.0})
	output := f.diff(chart{template: template}, map[string]any{"count": 4, "pin": 42}, plan.Upgrade{}, "diff")
	for _, want := range []string{`count: "<secret count (new)>"`, `pin: "<secret pin (old)>"`, `pin: "<secret pin (new)>"`, `peers: "<derived from secrets (new)>"`} {
		if !strings.Contains(output, want) {
			t.Errorf("%s is missing from\n%s", want, output)
		}
	}
}

// Ten times the secrets should cost ten times as much.
func BenchmarkRotation(b *testing.B) {
	const template = `apiVersion: v1
kind: Secret
metadata:
  name: app
stringData:
  {{- toYaml .Values.many | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: app
data:
  {{- toYaml .Values.many | nindent 2 }}
  file: |
    {{- range $k, $v := .Values.many }}
    {{ $k }}={{ $v }}
    {{- end }}
`
	for _, name := range []string{"plain", "enum"} {
		for _, n := range []int{1000, 10000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				f, c := newFixture(b), chart{template: template}
				f.helm = helm4.Engine{}
				if name == "enum" {
					c.template = fussy + "---\n" + template
				}
				secrets := func(prefix string) map[string]any {
					many := map[string]any{}
					for i := range n {
						many[fmt.Sprint("key", i)] = fmt.Sprintf("%s-%d", prefix, i*7919)
					}
					return map[string]any{"many": many, "mode": "turbo"}
				}
				f.deploy(c, secrets("old"))
				var request plan.Upgrade
				request.Values.Files = []string{f.seal(secrets("new"))}
				for b.Loop() {
					if output := f.diff(c, nil, request, "diff"); strings.Count(output, "<secret many.key") != 6*n {
						b.Fatal(output[:min(len(output), 2000)])
					}
				}
			})
		}
	}
}
