package mask

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/support/sanitize"
)

// notes masks notes, and adds those on masking itself. It follows changes.
func (m *masker) notes(found []notes.Note) []report.Note {
	var masked []report.Note
	for _, note := range slices.Concat(found, m.ownNotes()) {
		message := note.Text
		names := make([]string, len(note.Objects))
		for i, object := range note.Objects {
			names[i] = m.name(object)
		}
		for strings.Count(message, "{}") > 1 {
			message, names = strings.Replace(message, "{}", names[0], 1), names[1:]
		}
		slices.Sort(names)
		message = strings.Replace(message, "{}", strings.Join(names, ", "), 1)
		if note.Detail != "" {
			message += " " + m.outside(note.Detail)
		}
		if note.Field != "" {
			message += " " + m.fieldPath(note.Field, slices.Collect(maps.Keys(m.shown))...)
		}
		masked = append(masked, report.Note{Kind: note.Kind, Text: sanitize.Inert(message)})
	}
	slices.SortStableFunc(masked, func(a, b report.Note) int {
		return cmp.Or(strings.Compare(string(a.Kind), string(b.Kind)), strings.Compare(a.Text, b.Text))
	})
	return slices.Compact(masked)
}

func (m *masker) ownNotes() []notes.Note {
	if m.Mode != Masked || len(m.shown) == 0 {
		return nil
	}
	var found []notes.Note
	add := func(when bool, message string) {
		if when {
			found = append(found, notes.About(notes.Masking, message))
		}
	}
	reason := m.blackout()
	add(reason != "", "values are hidden: "+reason)
	add(m.sawVolatile, "fields marked <differs on every render> are random or hold the time; unless the chart keeps them with lookup, every upgrade changes them")
	add(m.unrendered && !m.blind, "the previous revision cannot be rendered again, so more of its text is hidden")
	add(m.unrendered && m.blind, "the stored chart cannot be rendered without its subcharts, so secrets were found by their text and by field names")
	add(m.blind && len(m.Named)+len(m.Keys) == 0 && slices.ContainsFunc(m.sides(), func(s *side) bool { return len(s.Values) > 0 }),
		"a release does not record which values were encrypted, so only those that look like credentials are masked; name the others with --mask-from")
	for _, file := range m.Named {
		add(file.Locked && len(file.Paths) > 0, file.Name+" cannot be decrypted, so only the values at its paths are masked")
	}
	add(!m.blind && m.old != nil && slices.Contains(slices.Collect(maps.Values(m.old.Presumed)), true),
		"stored values that are no longer supplied, or that look like credentials, are masked, as they may have been encrypted")
	return found
}

// outside masks text that a server or another program wrote.
func (m *masker) outside(message string) string {
	if m.Mode != Masked {
		return message
	}
	words := strings.Split(m.search.Scrub(report.Plain(message)).String(), " ")
	for i, word := range words {
		if m.search.HasShort(word) {
			words[i] = "<hidden>"
		}
	}
	return strings.Join(words, " ")
}
