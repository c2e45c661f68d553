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
	"helm-secrets-diff/internal/support/sanitize"
)

// Changes masks the changes. Every one of them appears in the result. notes
// are those that may later be masked and refer to other objects.
func (m *Masker) Changes(changes []diff.Change, found []notes.Note) []Change {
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
		Change
		real diff.Change
	}
	all := make([]ranked, len(changes))
	for i, change := range changes {
		all[i] = ranked{m.change(change), change}
	}
	// Sorting by the real names would say something about secrets in them.
	slices.SortStableFunc(all, func(a, b ranked) int {
		x, y := a.real.Object(), b.real.Object()
		return cmp.Or(a.real.Rank()-b.real.Rank(), strings.Compare(a.Heading.text, b.Heading.text),
			strings.Compare(x.Source, y.Source), x.Position-y.Position)
	})
	masked := make([]Change, len(all))
	for i, r := range all {
		masked[i] = r.Change
	}
	return masked
}

// sideOf returns the side whose values went into an object.
func (m *Masker) sideOf(object *manifest.Object) *side {
	if m.new != nil && (m.old == nil || !m.old.own[object.Base]) {
		return m.new
	}
	return m.old
}

func (m *Masker) change(c diff.Change) Change {
	object := c.Object()
	id := m.identity(object)
	out := Change{
		Type: c.Type, OldExists: c.Old != nil, NewExists: c.New != nil,
		Heading:   Text{cmp.Or(sanitize.Inert(c.Label), id.String())},
		Namespace: Text{id.Namespace}, Name: Text{id.Name}, Kind: Text{id.Kind}, API: Text{id.API},
		APIVersion: m.word(cmp.Or(c.New, c.Old).APIVersion),
	}
	switch c.Type {
	case diff.Ownership:
		out.OldExists = true
		out.Lines = []Line{{diff.Remove, m.word(c.Owners[0])}, {diff.Add, m.word(c.Owners[1])}}
	case diff.Kept:
	default:
		old, new := m.body(c.Old), m.body(c.New)
		isHidden := func(l line) bool { return !l.isPublic() }
		if !object.IsSecret() && m.blackout() == "" && !slices.ContainsFunc(old, isHidden) && !slices.ContainsFunc(new, isHidden) {
			// No secret touches it, so it keeps its folded lines too.
			old, new = m.verbatim(c.Old), m.verbatim(c.New)
		}
		out.Lines = m.diff(old, new, c.Old != nil && c.New != nil)
		out.Fields = m.fields(c.Fields, out)
	}
	return out
}

// word masks a short text that is never made from values in practice.
func (m *Masker) word(word string) Text {
	return Text{sanitize.Inert(m.search.scrub(publicLine(word)).show(nil))}
}

func (m *Masker) identity(object *manifest.Object) manifest.ID {
	id := manifest.ID{Namespace: object.Namespace, Name: object.Name, Kind: m.word(object.Kind).text, API: m.word(object.API).text}
	switch {
	case m.Mode != Masked:
	case m.blackout() != "":
		id.Namespace, id.Name = m.outside(id.Namespace), m.outside(id.Name)
	default:
		lines := m.lines(m.sideOf(object), object.Base, nameView)
		id.Namespace, id.Name = "<derived from secrets>", "<derived from secrets>"
		for _, l := range lines {
			if namespace, ok := strings.CutPrefix(l.show(nil), "namespace: "); ok {
				id.Namespace = namespace
			} else if name, ok := strings.CutPrefix(l.show(nil), "name: "); ok {
				id.Name = name
			}
		}
	}
	id.Namespace, id.Name = sanitize.Inert(id.Namespace), sanitize.Inert(id.Name)
	return id
}

// Name returns Kind/name, for use in a sentence.
func (m *Masker) Name(object *manifest.Object) Text {
	id := m.identity(object)
	return Text{id.Kind + "/" + id.Name}
}

// verbatim is an object without masking.
func (m *Masker) verbatim(object *manifest.Object) []line {
	body := ""
	if object != nil {
		if body = object.Text; m.Mode == Decoded && object.IsSecret() {
			body = decoded(object)
		}
	}
	var lines []line
	for _, text := range m.Options.Split(body) {
		lines = append(lines, publicLine(text))
	}
	return lines
}

func (m *Masker) body(object *manifest.Object) []line {
	var lines []line
	switch {
	case object == nil, m.Mode != Masked:
		return m.verbatim(object)
	case m.blackout() != "":
		for _, l := range m.skeleton(object) {
			lines = append(lines, m.search.scrub(l))
		}
	default:
		lines = m.lines(m.sideOf(object), object, m.viewOf(object))
	}
	var shown strings.Builder
	for _, l := range lines {
		shown.WriteString(l.show(nil) + "\n")
		m.touched[object.Base] = m.touched[object.Base] || !l.isPublic()
	}
	m.shown[object.Base] += shown.String()
	return lines
}

// diff compares what the lines stand for, and shows what they may show.
func (m *Masker) diff(old, new []line, bothExist bool) []Line {
	keys := func(lines []line) []string {
		out := make([]string, len(lines))
		for i, l := range lines {
			if out[i] = l.show(nil); !l.isPublic() {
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
		if op != diff.Same && !lines[i].isPublic() {
			edited[op][lines[i].show(nil)] = true
		}
	}
	out := make([]Line, len(ops))
	for i, op := range ops {
		l := lines[i]
		if op == diff.Same || l.isPublic() {
			out[i] = Line{op, Text{l.show(nil)}}
			continue
		}
		tag, opposite := " (old)", diff.Add
		if op == diff.Add {
			tag, opposite = " (new)", diff.Remove
		}
		isTagged := func(p part) bool {
			return p.kind == secret && m.changed(p.text) || p.kind > secret && bothExist
		}
		// The sides must not read alike, even if no secret is known to differ.
		force := edited[opposite][l.show(nil)] && !slices.ContainsFunc(l.parts, isTagged)
		out[i] = Line{op, Text{l.show(func(p part) string {
			if force || isTagged(p) {
				return tag
			}
			return ""
		})}}
	}
	if !slices.ContainsFunc(ops, func(op diff.Op) bool { return op != diff.Same }) {
		out = append(out, Line{diff.Add, Text{"# <only the spelling or the comments changed>"}})
	}
	return out
}

// fields reads each drifted field's values out of the masked text.
func (m *Masker) fields(fields []diff.Field, c Change) []Field {
	if len(fields) == 0 {
		return nil
	}
	live, _ := manifest.Decode(c.Side(false))
	wanted, _ := manifest.Decode(c.Side(true))
	out := make([]Field, len(fields))
	for i, f := range fields {
		out[i] = Field{Manager: Text{sanitize.Inert(m.outside(f.Manager))}, Time: f.Time, Upgrade: f.Upgrade}
		if len(f.Path) == 0 {
			continue
		}
		if m.Mode == Decoded && c.Kind.text == "Secret" && f.Path[0] == "data" {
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
		out[i].Path, out[i].Wanted = Text{sanitize.Inert(path.String())}, valueAt(f.Path, wanted)
		if f.LivePath != nil {
			out[i].Live = valueAt(f.LivePath, live)
		}
	}
	return out
}

func valueAt(path manifest.Pointer, document map[string]any) Text {
	value := path.Get(document)
	if value == nil {
		value = "<hidden>"
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	return Text{strings.TrimSpace(encoded.String())}
}
