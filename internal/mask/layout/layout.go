// Package layout cuts a YAML document into its fields, each with the lines that
// spell it. Masking compares renders field by field, and prints lines.
//
// It may import nothing of ours.
package layout

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Field is a map's entry, a list's item or a whole document. Each line of the
// document belongs to exactly one field.
type Field struct {
	// Path says where the field is. A list's item is known by its name, if it
	// has one, so the path holds when the list is reordered.
	Path string
	// Key is empty for an item. Label is the key or, for the value in a list
	// of variables, the name beside it.
	Key, Label string
	// Value is the decoded scalar. A flow collection counts as a scalar.
	Value string
	// Fields are those of a block map or list.
	Fields []*Field
	IsList bool
	// Sealed values are compared, but never shown.
	Sealed bool

	// Above are the comments and blank lines before the field.
	Above []string
	// Lines spell the key and the value. A map that is an item has none.
	Lines []string
	// Lead, Head and Text are Lines as one line: the indentation and dashes,
	// the key and its colon, and the rest.
	Lead, Head, Text string
	// Block are the further lines of a block scalar or a flow collection.
	Block []string

	line int
	node *yaml.Node
}

// endKey names the field that holds the comments at the end of a document.
const endKey = "\x00"

// otherBreaks end a line for YAML, but not for a diff.
var otherBreaks = strings.NewReplacer("\r\n", "\n", "\r", "?", "\u0085", "?", "\u2028", "?", "\u2029", "?")

// Parse never fails: what is not a block map becomes one block of text.
func Parse(lines []string) *Field {
	var document yaml.Node
	root := &Field{}
	if yaml.Unmarshal([]byte(otherBreaks.Replace(strings.Join(lines, "\n")+"\n")), &document) == nil && len(document.Content) == 1 {
		root.fill(document.Content[0])
	}
	if len(root.Fields) == 0 || !root.assign(lines) {
		return &Field{Value: strings.Join(lines, "\n"), Block: lines}
	}
	return root
}

// Of returns a document of one unquoted entry.
func Of(key, value string) *Field {
	head := key + ": "
	return &Field{Fields: []*Field{{Path: "/" + key, Key: key, Label: key, Value: value, Head: head, Text: value, Lines: []string{head + value}}}}
}

func isBlockCollection(node *yaml.Node) bool {
	return (node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode) && node.Style&yaml.FlowStyle == 0
}

func nameOf(node *yaml.Node) string {
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == "name" {
			return node.Content[i+1].Value
		}
	}
	return ""
}

func (f *Field) fill(node *yaml.Node) {
	f.node, f.Value = node, node.Value
	if !isBlockCollection(node) {
		return
	}
	f.IsList = node.Kind == yaml.SequenceNode
	for rest := node.Content; len(rest) > 0; rest = rest[1:] {
		first := rest[0]
		child := &Field{line: first.Line, Lead: strings.Repeat(" ", first.Column-1)}
		if f.IsList {
			child.Path, child.Label = f.Path+"["+nameOf(first)+"]", f.Label
			if isBlockCollection(first) {
				child.line = 0
			}
		} else {
			rest = rest[1:]
			child.Path, child.Key, child.Label = f.Path+"/"+first.Value, first.Value, first.Value
			if child.Key == "value" {
				child.Label = nameOf(node)
			}
		}
		child.fill(rest[0])
		f.Fields = append(f.Fields, child)
	}
}

// All visits the field and those below it, in the order of their lines.
func (f *Field) All(yield func(*Field) bool) { f.visit(yield) }

func (f *Field) visit(yield func(*Field) bool) bool {
	return yield(f) && !slices.ContainsFunc(f.Fields, func(child *Field) bool { return !child.visit(yield) })
}

// Get returns a map's entry, or nil.
func (f *Field) Get(key string) *Field {
	if f != nil {
		for _, child := range f.Fields {
			if child.Key == key {
				return child
			}
		}
	}
	return nil
}

// Spelling returns all the lines of the field and of those below it, except its own Above.
func (f *Field) Spelling() string {
	var lines []string
	for field := range f.All {
		if field != f {
			lines = append(lines, field.Above...)
		}
		lines = append(append(lines, field.Lines...), field.Block...)
	}
	return strings.Join(lines, "\n")
}

// HasComment reports whether Text may hold more than the value.
func (f *Field) HasComment() bool {
	return strings.Count(f.Text, "#") > strings.Count(f.Value, "#") || f.Block != nil && strings.Contains(f.Text, "#")
}

// Seal gives the field a value that is never shown.
func (f *Field) Seal(value string) {
	f.Head = strings.TrimRight(f.Head, " ") + " "
	f.Sealed, f.Value, f.Text, f.Block, f.Fields = true, value, value, nil, nil
	f.Lines = []string{f.Lead + f.Head + strconv.Quote(value)}
}
