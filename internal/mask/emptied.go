package mask

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask/classify"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/support/sanitize"
	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// A secret that is lost, through a misspelt key or a forgotten file, must not
// read as one that is rotated.

// use is what one field of an object holds.
type use struct {
	// line is the first of the field's lines.
	*line
	// paths are the secrets that it is known to hold.
	paths map[string]bool
	// derived is set if it may hold others.
	derived bool
}

func usesOf(lines []line) (uses map[string]*use, order []string) {
	uses = map[string]*use{}
	for i, l := range lines {
		if l.field == nil {
			continue
		}
		u := uses[l.field.Path]
		if u == nil {
			u = &use{line: &lines[i], paths: map[string]bool{}}
			uses[l.field.Path], order = u, append(order, l.field.Path)
		}
		for _, span := range l.rendered {
			if span.Origin == report.Secret {
				u.paths[span.Text] = true
			}
		}
		u.derived = u.derived || l.rendered.Has(report.Derived) || l.rendered == nil && !l.IsPublic()
	}
	return uses, order
}

// noteEmptied finds the fields of an object that lose a secret. Where the
// chart's default takes its place in a Secret, it says so in new.
func (m *masker) noteEmptied(object *manifest.Object, old, new []line) {
	if !slices.ContainsFunc(old, func(l line) bool { return !l.IsPublic() }) {
		return
	}
	if m.isUntouched(object) {
		new = m.lines(object, m.bodyView(object.Form)) // Its lines were not divided into fields.
	}
	before, _ := usesOf(old)
	after, order := usesOf(new)
	// A key that was renamed has no counterpart.
	keyRemoved := false
	for path, u := range before {
		keyRemoved = keyRemoved || u.field.Sealed && u.field.Value != "" && after[path] == nil
	}
	for _, path := range order {
		was, now := before[path], after[path]
		if was != nil && was.field.Value == now.field.Value {
			continue
		}
		lost, sealed := m.lostSecrets(was, now), now.field.Sealed
		withoutSecrets := sealed && was != nil && now.rendered.IsPublic() && (len(lost) > 0 || was.rendered.Has(report.Derived) && m.inChart(now.field.Value))
		switch {
		case now.field.Value == "" && (len(lost) > 0 || sealed && (was != nil || keyRemoved)):
			m.addEmptied(object, now.name+" is now empty", lost)
		case withoutSecrets:
			now.Spans[len(now.Spans)-1] = report.Span{Origin: report.Default}
			m.addEmptied(object, now.name+" falls back to the chart's default", lost)
		case len(lost) > 0:
			m.addEmptied(object, now.name+" is now made without it", lost)
		}
	}
}

// lostSecrets lists those that a field no longer holds, with nothing in their place.
func (m *masker) lostSecrets(was, now *use) []string {
	if was == nil || slices.ContainsFunc(slices.Collect(maps.Keys(now.paths)), func(path string) bool { return !was.paths[path] }) {
		return nil
	}
	var lost []string
	for _, path := range slices.Sorted(maps.Keys(was.paths)) {
		// Outside a Secret, a value that was merely presumed secret is an override that was dropped.
		matters := now.field.Sealed || !m.old.Presumed[path] || classify.IsCredential(keypath.LastKey(path))
		gone := tree.Text(m.new.leaves()[path]) == ""
		unread := m.new.ByPath[path] != "" && !now.derived && (now.field.Sealed || now.field.Value == "")
		if !now.paths[path] && matters && (gone || unread) {
			lost = append(lost, path)
		}
	}
	return lost
}

func (m *masker) addEmptied(object *manifest.Object, what string, lost []string) {
	text := fmt.Sprintf("%s loses a secret: %s; check that the values still supply %s under the key that the chart reads",
		m.name(object), m.word(what), cmp.Or(strings.Join(lost, ", "), "it"))
	m.emptied = append(m.emptied, report.Note{Kind: notes.Emptied, Text: sanitize.Inert(text)})
}
