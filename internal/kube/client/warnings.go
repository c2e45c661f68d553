package client

import (
	"regexp"
	"slices"
	"sync"
)

// harmless matches the API server's warnings that name no value. Webhooks may
// put anything in the others.
var harmless = regexp.MustCompile(`^(?:unknown field "[\w.\[\]-]+"|[\w./-]+ \w+ is deprecated in v[\w\s.,;+/-]+)$`)

type warnings struct {
	mu   sync.Mutex
	seen []string
}

func (w *warnings) HandleWarningHeader(_ int, _, message string) {
	if harmless.MatchString(message) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.seen = append(w.seen, message)
	}
}

// Warnings returns what the API server has said so far about unknown fields
// and deprecated versions.
func (c *Client) Warnings() []string {
	c.warnings.mu.Lock()
	defer c.warnings.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(c.warnings.seen)))
}
