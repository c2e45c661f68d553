package mask

import (
	"slices"
	"strings"

	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask/probe"
	"helm-secrets-diff/internal/report"
)

// readHistory also teaches the backstop the secrets of those revisions.
func (m *masker) readHistory() (sides []*side, complete bool) {
	if m.plan.History == nil {
		return nil, true
	}
	snapshots, err := m.plan.History()
	if err != nil {
		return nil, false
	}
	deployed := m.old.leaves()
	for _, snapshot := range snapshots {
		s := m.newSide(snapshot, snapshot.Values)
		// Rendering every revision would take too long. The sides' outlines and
		// public words account for most of one, and the rest counts as secret.
		s.probe = func() *probe.Probe { return nil }
		if m.blind {
			shareSecrets(m.old, s)
		}
		for path, leaf := range s.leaves() {
			// Without files, any string that a failed attempt brought may be secret.
			if text, _ := leaf.(string); m.blind && s.Failed && text != "" && deployed[path] != leaf && s.ByPath[path] == "" && !slices.Contains(s.Shown, text) {
				s.ByPath[path], s.Presumed[path] = text, true
			}
		}
		m.learnValues(s)
		m.learnPayloads(s)
		sides = append(sides, s)
	}
	return sides, true
}

// revisionSecrets is what the revisions hide of one object.
type revisionSecrets struct {
	// fields holds the ids of claims, and values their texts.
	fields, values map[string]bool
	// known is false if some revision, or some other release, may have put
	// a secret in a place that is not listed.
	known bool
}

func (m *masker) revisionSecretsOf(object *manifest.Object) revisionSecrets {
	if found, done := m.unproven[object.ID]; done {
		return found
	}
	history, complete := m.history()
	found := revisionSecrets{fields: map[string]bool{}, values: map[string]bool{}}
	stored := false
	for _, s := range append(history, m.sides()...) {
		if !s.ids[object.ID] {
			continue
		}
		stored = stored || !s.fresh()
		for _, c := range m.walk(subject{s.objects.Counterpart(object, s.ids), s, m.bodyView(manifest.Encoded)}).hidden {
			found.fields[c.id()], found.values[c.text] = true, c.text != ""
		}
	}
	found.known = complete && (stored || !m.confidential())
	m.unproven[object.ID] = found
	return found
}

// judgeLive decides on text that the cluster has, and the release's render has not.
func (m *masker) judgeLive(s subject, c claim) report.Origin {
	// This comes first, since it teaches the backstop the earlier secrets.
	revisions := m.revisionSecretsOf(s.Object)
	field := c
	if c.part == rowPart {
		field.part = valuePart
	}
	switch text := strings.TrimSpace(c.text); {
	case c.part != keyPart && revisions.values[text]:
		// The API server copies some fields to others.
		return report.Unknown
	case c.part == valuePart && revisions.fields[field.id()]:
		return report.Unknown
	case revisions.known && !revisions.fields[field.id()] && !m.known.HasShort(text) && (c.part == keyPart || !m.known.pieces().HasPiece(text)):
		return report.Public
	case m.isPublicWords(s.side, c):
		return report.Public
	}
	return report.Unknown
}
