package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// Split cuts a stream into documents wherever a YAML parser would: at "---" or
// "..." at the start of a line, followed by white space or nothing. Documents
// keep their trailing white space, which can be part of a value.
func Split(stream string) []string {
	stream = strings.TrimPrefix(stream, "\ufeff")
	if documents := splitJSON(stream); documents != nil {
		return documents
	}
	var documents []string
	start, offset := 0, 0
	emit := func(end int) {
		if document := stream[start:end]; strings.TrimSpace(document) != "" {
			documents = append(documents, document)
		}
	}
	for line := range strings.Lines(stream) {
		if isMarker(line) {
			emit(offset)
			start = offset + len(line)
			if rest := strings.TrimLeft(line[3:], " \t"); strings.TrimSpace(rest) != "" {
				start -= len(rest)
			}
		}
		offset += len(line)
	}
	emit(len(stream))
	return documents
}

func isMarker(line string) bool {
	if !strings.HasPrefix(line, "---") && !strings.HasPrefix(line, "...") {
		return false
	}
	// Kubernetes also splits at "---# comment".
	return len(line) == 3 || strings.IndexByte(" \t\r\n", line[3]) >= 0 || strings.HasPrefix(line, "---#")
}

// splitJSON handles objects that follow each other with no marker, which
// Kubernetes accepts from a post-renderer.
func splitJSON(stream string) []string {
	if !strings.HasPrefix(strings.TrimSpace(stream), "{") {
		return nil
	}
	var documents []string
	for decoder := json.NewDecoder(strings.NewReader(stream)); ; {
		var document json.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents
		} else if err != nil {
			return nil
		}
		documents = append(documents, string(document))
	}
}
