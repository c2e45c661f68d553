package render

import (
	"errors"
	"fmt"
	"strings"

	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

// Errors that both engines return.
var (
	ErrLibrary     = errors.New("a library chart cannot be installed")
	ErrStoredChart = errors.New("the release's stored chart is damaged")
)

// MissingDependencies explains a chart whose charts/ directory is incomplete.
func MissingDependencies(err error) error {
	return fmt.Errorf("%w; run 'helm dependency build' first", err)
}

// DefaultsName is the name of a DefaultsFile.
const DefaultsName = "values.yaml"

// DefaultsFile lists a chart's default values and their paths as one file.
func DefaultsFile(defaults map[string]any) File {
	var b strings.Builder
	for path, leaf := range keypath.Leaves(defaults) {
		b.WriteString(keypath.Shape(path) + "\n" + tree.Text(leaf) + "\n")
	}
	return File{Name: DefaultsName, Data: []byte(b.String())}
}

// Edited applies Request.Edit, which may be nil.
func Edited(edit func(File) []byte, name string, data []byte) []byte {
	if data == nil {
		data = []byte{}
	}
	if edit == nil {
		return data
	}
	return edit(File{name, data})
}

// CopyEach returns pointers to shallow copies.
func CopyEach[T any](items []*T) []*T {
	var copies []*T
	for _, item := range items {
		if item != nil {
			copies = append(copies, new(*item))
		}
	}
	return copies
}
