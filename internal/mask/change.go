package mask

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/support/sanitize"
)

// changes masks the changes. Every one of them appears in the result. notes
// are those that may later be masked and refer to other objects.
func (m *masker) changes(changes []diff.Change, found []notes.Note) []report.Change {
	var objects []*manifest.Object
	for _, change := range changes {
		objects = append(objects, change.Old, change.New)
	}
	for _, note := range found {
		objects = append(objects, note.Objects...)
	}
	for _, s := range m.sides() {
		for _, object := range objects {
			if object != nil {
				s.want(object)
			}
		}
	}
	type ranked struct {
		report.Change
		real diff.Change
	}
	all := make([]ranked, len(changes))
	for i, change := range changes {
		all[i] = ranked{m.change(change), change}
	}
	// Sorting by the real names would say something about secrets in them.
	slices.SortStableFunc(all, func(a, b ranked) int {
		x, y := a.real.Object(), b.real.Object()
		return cmp.Or(a.real.Rank()-b.real.Rank(), strings.Compare(a.Heading, b.Heading),
			strings.Compare(x.Source, y.Source), x.Position-y.Position)
	})
	masked := make([]report.Change, len(all))
	for i, r := range all {
		masked[i] = r.Change
	}
	return masked
}

// sideOf returns the side whose values went into an object.
func (m *masker) sideOf(object *manifest.Object) *side {
	if m.new != nil && (m.old == nil || !m.old.own[object.Base]) {
		return m.new
	}
	return m.old
}

func (m *masker) change(c diff.Change) report.Change {
	object := c.Object()
	id := m.identity(object)
	out := report.Change{
		Type: c.Type, OldExists: c.Old != nil, NewExists: c.New != nil,
		Heading:   cmp.Or(sanitize.Inert(c.Label), id.String()),
		Namespace: id.Namespace, Name: id.Name, Kind: id.Kind, API: id.API,
		APIVersion: m.word(cmp.Or(c.New, c.Old).APIVersion),
	}
	switch c.Type {
	case diff.Ownership:
		out.OldExists = true
		out.Lines = []report.Line{{Op: diff.Remove, Spans: report.Plain(m.word(c.Owners[0]))}, {Op: diff.Add, Spans: report.Plain(m.word(c.Owners[1]))}}
	case diff.Kept:
	default:
		old, new := m.body(c.Old), m.body(c.New)
		isHidden := func(l line) bool { return !l.IsPublic() }
		if !object.IsSecret() && m.blackout() == "" && !slices.ContainsFunc(old, isHidden) && !slices.ContainsFunc(new, isHidden) {
			// No secret touches it, so it keeps its folded lines too.
			old, new = m.verbatim(c.Old), m.verbatim(c.New)
		}
		out.Lines = m.diff(old, new, c.Old != nil && c.New != nil)
	}
	out.Old, out.New = document(out.Lines, diff.Add), document(out.Lines, diff.Remove)
	out.Fields = m.fields(c.Fields, out)
	return out
}

// word masks a short text that is never made from values in practice.
func (m *masker) word(word string) string {
	return sanitize.Inert(m.search.Scrub(report.Plain(word)).String())
}

func (m *masker) identity(object *manifest.Object) manifest.ID {
	id := manifest.ID{Namespace: object.Namespace, Name: object.Name, Kind: m.word(object.Kind), API: m.word(object.API)}
	switch {
	case m.Mode != Masked:
	case m.blackout() != "":
		id.Namespace, id.Name = m.outside(id.Namespace), m.outside(id.Name)
	default:
		lines := m.lines(m.sideOf(object), object.Base, nameView)
		id.Namespace, id.Name = "<derived from secrets>", "<derived from secrets>"
		for _, l := range lines {
			if namespace, ok := strings.CutPrefix(l.String(), "namespace: "); ok {
				id.Namespace = namespace
			} else if name, ok := strings.CutPrefix(l.String(), "name: "); ok {
				id.Name = name
			}
		}
	}
	id.Namespace, id.Name = sanitize.Inert(id.Namespace), sanitize.Inert(id.Name)
	return id
}

// name returns Kind/name, for use in a sentence.
func (m *masker) name(object *manifest.Object) string {
	id := m.identity(object)
	return id.Kind + "/" + id.Name
}

// verbatim is an object without masking.
func (m *masker) verbatim(object *manifest.Object) []line {
	body := ""
	if object != nil {
		body = object.Text
		if m.Mode == Decoded && object.IsSecret() {
			body = decoded(object)
		}
	}
	var lines []line
	for _, text := range m.plan.Options.Split(body) {
		lines = append(lines, publicLine(text))
	}
	return lines
}

func (m *masker) body(object *manifest.Object) []line {
	var lines []line
	switch {
	case object == nil, m.Mode != Masked:
		return m.verbatim(object)
	case m.blackout() != "":
		for _, l := range m.skeleton(object) {
			lines = append(lines, m.scrub(l))
		}
	default:
		lines = m.lines(m.sideOf(object), object, m.viewOf(object))
	}
	var shown strings.Builder
	for _, l := range lines {
		shown.WriteString(l.String() + "\n")
		m.touched[object.Base] = m.touched[object.Base] || !l.IsPublic()
	}
	m.shown[object.Base] += shown.String()
	return lines
}

// diff compares what the lines stand for, and shows what they may show.
func (m *masker) diff(old, new []line, bothExist bool) []report.Line {
	keys := func(lines []line) []string {
		out := make([]string, len(lines))
		for i, l := range lines {
			out[i] = l.String()
			if !l.IsPublic() {
				out[i] += "\x00" + strings.ReplaceAll(l.real, "\n", "\x00")
			}
		}
		return out
	}
	ops := diff.Lines(keys(old), keys(new))
	lines := make([]line, len(ops))
	edited := map[diff.Op]map[string]bool{diff.Remove: {}, diff.Add: {}}
	for i, op := range ops {
		if op != diff.Add {
			lines[i], old = old[0], old[1:]
		}
		if op != diff.Remove {
			lines[i], new = new[0], new[1:]
		}
		if op != diff.Same && !lines[i].IsPublic() {
			edited[op][lines[i].String()] = true
		}
	}
	out := make([]report.Line, len(ops))
	for i, op := range ops {
		l := lines[i]
		if op == diff.Same || l.IsPublic() {
			out[i] = report.Line{Op: op, Spans: l.Spans}
			continue
		}
		tag, opposite := "old", diff.Add
		if op == diff.Add {
			tag, opposite = "new", diff.Remove
		}
		isTagged := func(p report.Span) bool {
			return p.Origin == report.Secret && m.changed(p.Text) || p.Origin > report.Secret && bothExist
		}
		// The sides must not read alike, even if no secret is known to differ.
		force := edited[opposite][l.String()] && !slices.ContainsFunc(l.Spans, isTagged)
		out[i] = report.Line{Op: op, Spans: slices.Clone(l.Spans)}
		for j, span := range l.Spans {
			if span.Origin != report.Public && (force || isTagged(span)) {
				out[i].Spans[j].Side = tag
			}
		}
	}
	if !slices.ContainsFunc(ops, func(op diff.Op) bool { return op != diff.Same }) {
		out = append(out, report.Line{Op: diff.Add, Spans: report.Plain("# <only the spelling or the comments changed>")})
	}
	return out
}

// fields reads each drifted field's values out of the masked objects.
func (m *masker) fields(fields []diff.Field, c report.Change) []report.Field {
	if len(fields) == 0 {
		return nil
	}
	live, wanted := c.Old.Data(), c.New.Data()
	out := make([]report.Field, len(fields))
	for i, f := range fields {
		out[i] = report.Field{Manager: sanitize.Inert(m.outside(f.Manager)), Time: f.Time, Upgrade: f.Upgrade}
		if len(f.Path) == 0 {
			continue
		}
		if m.Mode == Decoded && c.Kind == "Secret" && f.Path[0] == "data" {
			f.Path = append(manifest.Pointer{"stringData"}, f.Path[1:]...)
			if f.LivePath != nil {
				f.LivePath = f.Path
			}
		}
		// A key that is hidden in the text stays hidden here.
		path := f.Path
		for len(path) > 0 && path.Get(wanted) == nil {
			path = path[:len(path)-1]
		}
		if len(path) < len(f.Path) {
			path = path.Child("<hidden>")
		}
		out[i].Path, out[i].Wanted = sanitize.Inert(path.String()), valueAt(f.Path, wanted)
		if f.LivePath != nil {
			out[i].Live = valueAt(f.LivePath, live)
		}
	}
	return out
}

func valueAt(path manifest.Pointer, document map[string]any) string {
	value := path.Get(document)
	if value == nil {
		value = "<hidden>"
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	return strings.TrimSpace(encoded.String())
}
