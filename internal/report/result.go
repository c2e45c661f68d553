package report

import (
	"time"

	"gopkg.in/yaml.v3"

	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
)

// Result is one release's comparison, masked and ready to print. A run has
// any number of them.
type Result struct {
	Release releases.Name
	// Changed is the verdict. It is decided before masking, and can be set
	// without any Changes: a failed release is deployed again.
	Changed bool
	Changes []Change
	Notes   []Note
	// Secrets are the values paths of the secrets that changed.
	Secrets []string
}

// Change is one object's difference.
type Change struct {
	Type diff.Type
	// Heading is helm-diff's name for the object.
	Heading                                string
	Namespace, Name, Kind, API, APIVersion string
	OldExists, NewExists                   bool
	// Lines are the whole object. As in helm-diff, a side that does not exist
	// counts as one empty line.
	Lines []Line
	// Old and New give the same content as Lines, for formats that go by fields.
	Old, New Document
	Fields   []Field
}

// Document is a masked object. Both functions return nil if its markers leave
// it without a structure.
type Document struct {
	// Data is the object as the API server would read it.
	Data func() map[string]any
	// Node keeps the order of its keys, and leaves out the lines that are suppressed.
	Node func(suppressed func(Line) bool) *yaml.Node
}

// Field is a drifted field. Its Path is empty for a deleted object.
type Field struct {
	Path string
	// Wanted and Live are JSON. Live is empty if the field was removed.
	Wanted, Live string
	Manager      string
	Time         time.Time
	Upgrade      diff.Effect
}

// Note is something that a reviewer should know.
type Note struct {
	Kind notes.Kind
	Text string
}
