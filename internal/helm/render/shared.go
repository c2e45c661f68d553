package render

import (
	"errors"
	"fmt"
	"strings"

	"helm-secrets-diff/internal/values/keypath"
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

const defaultsName = "values.yaml"

// DefaultsFile lists the strings among a chart's default values as one file.
func DefaultsFile(defaults map[string]any) File {
	var b strings.Builder
	for _, leaf := range keypath.Leaves(defaults) {
		if value, ok := leaf.(string); ok {
			b.WriteString(value + "\n")
		}
	}
	return File{Name: defaultsName, Data: []byte(b.String())}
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
