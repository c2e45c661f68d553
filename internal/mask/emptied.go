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
	// derived is set if it is made from secrets in other ways, and unproven if it may be.
	derived, unproven bool
	// values are those of the field or, for a list, of its items.
	values []string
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
		u.derived = u.derived || l.rendered.Has(report.Derived)
		u.unproven = u.unproven || l.rendered == nil && !l.IsPublic()
		if i == 0 || lines[i-1].field != l.field {
			u.values = append(u.values, l.field.Value)
		}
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
		if was != nil && slices.Equal(was.values, now.values) {
			continue
		}
		lost, sealed, name := m.lostSecrets(was, now), now.field.Sealed, now.name
		if now.field.Key == "" {
			name = "an item of a list"
		}
		withoutSecrets := was != nil && !now.derived && !now.unproven && len(now.paths) == 0
		// Which secret an encoding was made from is not known, so any that is gone will do.
		loses := len(lost) > 0 || withoutSecrets && was.derived && !strings.Contains(name, "checksum") && (m.anySecretGone() || sealed && m.inChart(now.field.Value))
		switch {
		case now.field.Value == "" && (loses || sealed && (was != nil || keyRemoved)):
			m.addEmptied(object, name+" is now empty", lost)
		case loses && sealed && now.rendered.IsPublic():
			now.Spans[len(now.Spans)-1] = report.Span{Origin: report.Default}
			m.addEmptied(object, name+" falls back to the chart's default", lost)
		case loses:
			m.addEmptied(object, name+" is now made without it", lost)
		}
	}
}

// isGone reports whether the old side's secret at path has no value now.
func (m *masker) isGone(path string) bool { return tree.Text(m.new.leaves()[path]) == "" }

// isSurelySecret is false of a value that was merely presumed secret, which is
// mostly an override that has been dropped.
func (m *masker) isSurelySecret(path string) bool {
	return !m.old.Presumed[path] || classify.IsCredential(keypath.LastKey(path))
}

func (m *masker) anySecretGone() bool {
	for path := range m.old.ByPath {
		if m.isGone(path) && m.isSurelySecret(path) {
			return true
		}
	}
	return false
}

// lostSecrets lists those that a field no longer holds, with nothing in their place.
func (m *masker) lostSecrets(was, now *use) []string {
	if was == nil || slices.ContainsFunc(slices.Collect(maps.Keys(now.paths)), func(path string) bool { return !was.paths[path] }) {
		return nil
	}
	var lost []string
	for _, path := range slices.Sorted(maps.Keys(was.paths)) {
		unread := m.new.ByPath[path] != "" && !now.derived && !now.unproven && (now.field.Sealed || now.field.Value == "")
		if !now.paths[path] && (now.field.Sealed || m.isSurelySecret(path)) && (m.isGone(path) || unread) {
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
