package render

import "testing"

func TestShiftClock(t *testing.T) {
	const later = "(dateModify `9601h1m1s` now)"
	for given, want := range map[string]string{
		`now {{ now | date "now " }} now`: `now {{ ` + later + ` | date "now " }} now`,
		`{{now}} {{ (now).Unix }}`:        `{{` + later + `}} {{ (` + later + `).Unix }}`,
		`{{ .now }} {{ $now }} {{ now2`:   `{{ .now }} {{ $now }} {{ now2`,
	} {
		if got := string(ShiftClock([]byte(given))); got != want {
			t.Errorf("%s: got %s", given, got)
		}
	}
}

func TestActionsEndWhereTheTemplateParserEndsThem(t *testing.T) {
	const template = `random text {{ "}}" | lookup }} {{/* it's "open */}} {{ .A }}`
	if got, want := string(appendActions(nil, []byte(template))), "{{ \"}}\" | lookup }}\n{{/* it's \"open \n{{ .A }}\n"; got != want {
		t.Errorf("got %q", got)
	}
}
