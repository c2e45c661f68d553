package mask_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"helm-secrets-diff/internal/helm/render/helm4"
	"helm-secrets-diff/internal/plan"
)

// A mask must not swallow, misquote or mislabel the public text beside it.
func TestWhatIsShownBesideSecrets(t *testing.T) {
	const header = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web-2\ndata:\n"
	const guarded = "  conf: |\n    auth {{ .Values.pw | b64enc }}\n    {{- if eq .Values.host \"db-a\" }}\n    deny all\n    {{- end }}\n    listen 80"
	const enum = `{{ if not (has .Values.mode (list "disable" "require" "verify")) }}{{ fail "no" }}{{ end }}`
	stored := map[string]any{"pw": "first-Pw1", "mode": "disable", "db": 5.0}
	for _, c := range []struct {
		name, data string
		// without is a secret that the new values lack.
		without, format string
		want            []string
	}{
		{"a line below a derived one", guarded, "", "diff", []string{"      auth <derived from secrets>\n-     deny all\n"}},
		{"a word before a derived one", `  cmd: "run {{ if eq .Values.host "db-a" }}--verify {{ end }}{{ sha1sum .Values.pw }}"`, "", "diff",
			[]string{`-   cmd: "run --verify <derived from secrets (old)>"`}},
		{"punctuation", `  cmd: "curl {{ .Values.pw }} >{{ if eq .Values.host "db-a" }}>{{ end }} log"`, "", "diff", []string{"> >> log", "> > log"}},
		{"text between derived values", `  j: {{ dict "a" (b64enc .Values.pw) "h" .Values.host "z" (sha1sum .Values.pw) | toJson | quote }}`, "", "structured",
			[]string{`"newValue": "{\"a\":\"<derived from secrets (new)>\",\"h\":\"db-b\",\"z\":\"<derived from secrets (new)>\"}"`}},
		{"numbers like a stand-in", `  tag: "1.2.11-{{ .Values.host }}/{{ .Values.db }}"`, "", "diff", []string{"default, web-2,", `+   tag: "1.2.11-db-b/<secret db>"`}},
		{"a very long key", `{{ dict (repeat 140 "k") (print .Values.pw "@" .Values.host) | toYaml | indent 2 }}`, "", "structured", []string{`"newValue": "<secret pw>@db-b"`}},
		{"an enum", `  url: "{{ .Values.host }}?ssl={{ .Values.mode }}&x={{ upper .Values.mode }}"` + enum, "", "diff",
			[]string{`+   url: "db-b?ssl=<derived from secrets (new)>&x=<derived from secrets (new)>"`}},
		{"a lost secret that was encoded", `  auth: {{ print "bob:" (.Values.pw | default "") | b64enc }}`, "pw", "diff", []string{"loses a secret: auth is now made without it"}},
		{"a lost secret in a list", "  args:\n    - serve\n    - --token={{ .Values.pw }}", "pw", "diff", []string{"loses a secret: an item of a list is now made without it"}},
	} {
		f, template := newFixture(t), chart{template: header + c.data}
		f.helm = helm4.Engine{}
		f.deploy(template, withHost(stored, "db-a"))
		secrets := maps.Clone(stored)
		delete(secrets, c.without)
		output := f.diff(template, secrets, setting("host=db-b"), c.format)
		for _, want := range c.want {
			if !strings.Contains(output, want) || strings.Contains(output, "first-Pw1") {
				t.Errorf("%s: want %s in\n%s", c.name, want, output)
			}
		}
	}
}

func TestLinesOfAnEarlierSubchartStayOutOfAMarker(t *testing.T) {
	const template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  conf: |\n    %s\n"
	f, parent := newFixture(t), fmt.Sprintf(template, "app", "deny or allow all")
	f.helm = helm4.Engine{}
	secrets := map[string]any{"sub": map[string]any{"pw": "first-Pw1"}}
	f.deploy(chart{template: parent, sub: fmt.Sprintf(template, "sub", "allow all\n    {{ b64enc .Values.pw }}\n    deny all")}, secrets)
	output := f.diff(chart{template: parent, sub: fmt.Sprintf(template, "sub", "{{ b64enc .Values.pw }}")}, secrets, plan.Upgrade{}, "diff")
	if !strings.Contains(output, "-     allow all\n      <derived from secrets>\n-     deny all\n") {
		t.Error(output)
	}
}
