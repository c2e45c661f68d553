// Package safeyaml parses YAML within limits, and describes what is wrong with
// it without quoting it.
//
// It may import nothing of ours.
package safeyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on YAML, far above real use.
const (
	MaxDepth     = 200
	maxExpansion = 256 << 20
	// nodeWeight is roughly what a parsed node costs beyond its text.
	nodeWeight = 100
)

// ErrTooDeep reports nesting beyond MaxDepth.
var ErrTooDeep = fmt.Errorf("nested more than %d levels deep", MaxDepth)

var errExpansion = fmt.Errorf("its YAML aliases expand to more than %d MiB", maxExpansion>>20)

// Documents parses every YAML document in data, within the limits. Its errors
// quote nothing.
func Documents(data []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	weights := map[*yaml.Node]int{}
	total := 0
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, SyntaxError(err)
		}
		weight, err := weigh(document, -1, weights)
		if err != nil {
			return nil, err
		}
		total += weight
		if total > maxExpansion {
			return nil, errExpansion
		}
		documents = append(documents, document)
	}
}

// CheckAliases fails if data's aliases expand beyond the limit. Syntax is left
// to the parser that reads data next.
func CheckAliases(data []byte) error {
	if !bytes.Contains(data, []byte("&")) || !bytes.Contains(data, []byte("*")) {
		return nil
	}
	if _, err := Documents(data); errors.Is(err, errExpansion) || errors.Is(err, ErrTooDeep) {
		return err
	}
	return nil
}

func weigh(node *yaml.Node, depth int, anchors map[*yaml.Node]int) (int, error) {
	if depth > MaxDepth {
		return 0, ErrTooDeep
	}
	if node.Kind == yaml.AliasNode {
		if weight, ended := anchors[node.Alias]; ended {
			return weight, nil
		}
		return 0, errExpansion // The anchor contains itself.
	}
	total := nodeWeight + len(node.Value)
	for _, child := range node.Content {
		weight, err := weigh(child, depth+1, anchors)
		if err != nil {
			return 0, err
		}
		total += weight
		if total > maxExpansion {
			return 0, errExpansion
		}
	}
	if node.Anchor != "" {
		anchors[node] = total
	}
	return total, nil
}

var lineNumber = regexp.MustCompile(`(?:yaml: |\n +)(line \d+):`)

// syntaxCauses maps a parser's phrase to a cause. An empty cause repeats the phrase.
var syntaxCauses = [][2]string{
	{"mapping values are not allowed in this context", ""},
	{"block sequence entries are not allowed in this context", ""},
	{"did not find expected key", ""},
	{"did not find expected node content", ""},
	{"did not find expected", "a bracket, comma or indicator is missing"},
	{"could not find expected ':'", ""},
	{"found character that cannot start any token", "a tab or another character that cannot start a token"},
	{"found a tab character", ""},
	{"found unexpected end of stream", "a quote is not closed"},
	{"found unknown escape character", ""},
	{"control characters are not allowed", "control characters are not allowed; UTF-16 needs its byte order mark"},
	{"UTF-8", "the text is not valid UTF-8"},
	{"unknown anchor", "an alias has no anchor"},
	{"already defined", "a key is repeated"},
	{"excessive aliasing", "its YAML aliases expand too far"},
	{"exceeded max depth", ErrTooDeep.Error()},
	{"map key", "a map key is not a string"},
	{"cannot unmarshal", "a value has the wrong type, or the document is not a map"},
}

// SyntaxError gives the line and the cause of a YAML or JSON error. Parsers
// quote their input, so nothing else of err is kept.
func SyntaxError(err error) error {
	message := err.Error()
	cause := "not valid YAML"
	for _, known := range syntaxCauses {
		if strings.Contains(message, known[0]) {
			if known[1] == "" {
				known[1] = known[0]
			}
			cause += ": " + known[1]
			break
		}
	}
	if line := lineNumber.FindStringSubmatch(message); line != nil {
		cause += " (" + line[1] + ")"
	}
	return errors.New(cause)
}
