package mask

import (
	"strings"
	"time"

	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
)

// Text is fit to print. Only this package can make one that is not empty,
// and the output formats accept nothing else.
type Text struct{ text string }

func (t Text) String() string { return t.text }

// MarshalText lets encoders write a Text as a string.
func (t Text) MarshalText() ([]byte, error) { return []byte(t.text), nil }

// Comparison is the result for one release, ready to print.
type Comparison struct {
	Release releases.Name
	// Changed is the verdict. It is decided before masking, and can be set
	// without any Changes: a failed release is deployed again.
	Changed bool
	Changes []Change
	Notes   []Note
	// Secrets are the values paths of the secrets that changed.
	Secrets []Text
}

// Change is one object's difference.
type Change struct {
	Type diff.Type
	// Heading is helm-diff's name for the object.
	Heading                                Text
	Namespace, Name, Kind, API, APIVersion Text
	OldExists, NewExists                   bool
	// Lines are the whole object. As in helm-diff, a side that does not exist
	// counts as one empty line.
	Lines  []Line
	Fields []Field
}

// Line is a line of a diff.
type Line struct {
	Op   diff.Op
	Text Text
}

// Field is a drifted field. Its Path is empty for a deleted object.
type Field struct {
	Path Text
	// Wanted and Live are JSON. Live is empty if the field was removed.
	Wanted, Live Text
	Manager      Text
	Time         time.Time
	Upgrade      diff.Effect
}

// Note is something that a reviewer should know.
type Note struct {
	Kind notes.Kind
	Text Text
}

// Side returns the old or the new text of the object.
func (c Change) Side(new bool) string {
	absent := diff.Add
	if new {
		absent = diff.Remove
	}
	var b strings.Builder
	for _, l := range c.Lines {
		if l.Op != absent {
			b.WriteString(l.Text.text + "\n")
		}
	}
	return b.String()
}
