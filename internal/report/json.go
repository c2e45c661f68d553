package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/diff"
)

// encode writes indented JSON in which markers keep their angle brackets.
func encode[T any](out *bytes.Buffer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// listed is an object in the json format, and what a template sees of it.
type listed struct {
	API       string `json:"api"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Change    string `json:"change"`
	drift
}

// drift is present only for drifted objects.
type drift struct {
	Release string         `json:"release,omitempty"`
	Drift   []driftedField `json:"drift,omitempty"`
}

type driftedField struct {
	Path    string          `json:"path"`
	Wanted  json.RawMessage `json:"wanted,omitempty"`
	Live    json.RawMessage `json:"live,omitempty"`
	Manager string          `json:"manager,omitempty"`
	Time    time.Time       `json:"time,omitzero"`
	Upgrade diff.Effect     `json:"upgrade"`
}

func (e entry) drift() drift {
	var d drift
	for _, f := range e.Fields {
		field := driftedField{Path: f.Path, Manager: f.Manager, Time: f.Time.UTC(), Upgrade: f.Upgrade}
		if !e.suppressed {
			field.Wanted, field.Live = json.RawMessage(f.Wanted), json.RawMessage(f.Live)
		}
		d.Release, d.Drift = e.release, append(d.Drift, field)
	}
	return d
}

func (e entry) listed() listed {
	return listed{e.API, e.Kind, e.Namespace, e.Name, string(e.Type), e.drift()}
}

func parseTemplate(path string) (*template.Template, error) {
	last := func(i int, list []listed) bool { return i == len(list)-1 }
	parsed, err := template.New(filepath.Base(path)).Funcs(template.FuncMap{"last": last}).ParseFiles(path)
	if err != nil {
		return nil, templateFailure(err)
	}
	return parsed, nil
}

func templateFailure(err error) error {
	return exit.Usage.Errorf("HELM_DIFF_TPL: %w", err).Try("give a Go template that ranges over objects with .Namespace, .Name, .Kind, .API and .Change")
}

func (p *Printer) writeList(out *bytes.Buffer, entries []entry) error {
	objects := make([]listed, len(entries))
	for i, e := range entries {
		objects[i] = e.listed()
	}
	if p.template != nil {
		if err := p.template.Execute(out, objects); err != nil {
			return templateFailure(err)
		}
		return out.WriteByte('\n')
	}
	// This is helm-diff's layout: [{ ... },{ ... }].
	out.WriteByte('[')
	for i, object := range objects {
		if i > 0 {
			out.WriteByte(',')
		}
		if err := encode(out, object); err != nil {
			return err
		}
		out.Truncate(out.Len() - 1)
	}
	out.WriteString("]\n")
	return nil
}

// structured is an object in helm-diff's structured format.
type structured struct {
	APIVersion     string    `json:"apiVersion,omitempty"`
	Kind           string    `json:"kind,omitempty"`
	Namespace      string    `json:"namespace,omitempty"`
	Name           string    `json:"name,omitempty"`
	ChangeType     diff.Type `json:"changeType"`
	ResourceStatus struct {
		OldExists bool `json:"oldExists"`
		NewExists bool `json:"newExists"`
	} `json:"resourceStatus"`
	Changes           []fieldChange `json:"changes,omitempty"`
	ChangesSuppressed bool          `json:"changesSuppressed,omitempty"`
	drift
}

type fieldChange struct {
	Path     string          `json:"path,omitempty"`
	Field    string          `json:"field,omitempty"`
	Change   string          `json:"change"`
	OldValue json.RawMessage `json:"oldValue,omitempty"`
	NewValue json.RawMessage `json:"newValue,omitempty"`
}

func (p *Printer) writeStructured(out *bytes.Buffer, entries []entry) error {
	objects := make([]structured, len(entries))
	for i, e := range entries {
		s := structured{
			APIVersion: e.APIVersion, Kind: e.Kind, Namespace: e.Namespace, Name: e.Name,
			ChangeType: e.Type, ChangesSuppressed: e.suppressed, drift: e.drift(),
		}
		s.ResourceStatus.OldExists, s.ResourceStatus.NewExists = e.OldExists, e.NewExists
		if !e.suppressed && e.OldExists && e.NewExists && (e.Type == diff.Modified || e.Type == diff.Drifted) {
			s.Changes, s.ChangesSuppressed = p.fieldChanges(e.Change)
		}
		objects[i] = s
	}
	return encode(out, objects)
}

// fieldChanges reports hidden if masking left text that is not YAML.
func (p *Printer) fieldChanges(c Change) (changes []fieldChange, hidden bool) {
	old, new := c.Old.Data(), c.New.Data()
	if old == nil || new == nil {
		return nil, true
	}
	var walk func(path, field string, inList bool, old, new any)
	walk = func(path, field string, inList bool, old, new any) {
		if reflect.DeepEqual(old, new) {
			return
		}
		own := strings.TrimPrefix(path+"."+field, ".")
		if inList {
			own = path + "[" + field + "]"
		}
		oldMap, _ := old.(map[string]any)
		oldList, _ := old.([]any)
		// As in helm-diff, a new map is listed leaf by leaf, and a new list item whole.
		if newMap, ok := new.(map[string]any); ok && len(newMap)+len(oldMap) > 0 && (oldMap != nil || old == nil && !inList) {
			keys := slices.Concat(slices.Collect(maps.Keys(oldMap)), slices.Collect(maps.Keys(newMap)))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				walk(own, key, false, oldMap[key], newMap[key])
			}
		} else if newList, ok := new.([]any); ok && len(newList)+len(oldList) > 0 && (oldList != nil || old == nil && !inList) {
			for i := range max(len(oldList), len(newList)) {
				position := manifest.Pointer{strconv.Itoa(i)}
				walk(own, position[0], true, position.Get(oldList), position.Get(newList))
			}
		} else if !p.hides(fmt.Sprint(field, ": ", old)) && !p.hides(fmt.Sprint(field, ": ", new)) {
			changes = append(changes, leafChange(path, field, old, new))
		}
	}
	walk("", "", false, old, new)
	return changes, false
}

func leafChange(path, field string, old, new any) fieldChange {
	raw := func(value any) json.RawMessage {
		var encoded bytes.Buffer
		if value == nil || encode(&encoded, value) != nil {
			return nil
		}
		return encoded.Bytes()
	}
	change := fieldChange{Path: path, Field: field, Change: "replace", OldValue: raw(old), NewValue: raw(new)}
	if old == nil {
		change.Change = "add"
	} else if new == nil {
		change.Change = "remove"
	}
	return change
}
