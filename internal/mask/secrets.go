package mask

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"helm-secrets-diff/internal/manifest"
	"helm-secrets-diff/internal/text"
	"helm-secrets-diff/internal/tree"
	"helm-secrets-diff/internal/values"
)

// Known is what a run knows about which values are secret.
type Known struct {
	// Supplied are the user's values. It is nil for the commands that read no
	// values, which then go by names and payloads.
	Supplied *values.Values
	// Named are the files of --mask-from, and Decrypted those that helmfile
	// decrypted, for this release or any other.
	Named, Decrypted []values.Named
	// Keys are the patterns of --mask-key.
	Keys []string
}

var (
	credentialKey = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|pwd|secret|token|(api|access|private|secret|licen[cs]e|encryption|signing|master|client|auth)[-_.]?key|credentials?|dsn|connection[-_]?string|(^|[-_.])pin|salt)s?$`)
	// referenceKey refers to a Secret instead of holding one.
	referenceKey = regexp.MustCompile(`(?i)checksum|existing|pull[-_]?secret|automount|bypass|tls[-_]?secret`)
	// placeholder is what a plain file holds in place of a secret that another file overrides.
	placeholder = regexp.MustCompile(`(?i)^(|change[-_ ]?(me|it).*|replace[-_ ]?me.*|.*placeholder.*|todo|tbd|x{3,}|\*+|dummy|overrid.*|unset|none|secret|set[-_ ](me|in).*|<.*>)$`)
	wordLike    = regexp.MustCompile(`^[A-Za-z._/: -]+$`)
)

func isCredential(key string) bool {
	return credentialKey.MatchString(key) && !referenceKey.MatchString(key)
}

// certainty says how a value came to count as secret.
type certainty int

const (
	notSecret certainty = iota
	// presumed values may have been encrypted, for all that can be known.
	presumed
	certain
)

// classifier decides which leaves of a side's values are secret.
type classifier struct {
	supplied map[string]any
	blind    bool
	// exact holds decrypted leaves; shapes, the paths that are encrypted now.
	exact  map[values.Secret]bool
	texts  map[string]bool
	shapes map[string]bool
	// named holds what --mask-from and helmfile know.
	namedPaths  map[string]bool
	namedSearch *searcher
	keys        []*regexp.Regexp
	// plain holds the supplied leaves that are not secret, by shape.
	plain map[values.Secret]bool
}

func newClassifier(known Known) *classifier {
	c := &classifier{
		blind: known.Supplied == nil, namedSearch: newSearcher(), namedPaths: map[string]bool{},
		exact: map[values.Secret]bool{}, texts: map[string]bool{}, shapes: map[string]bool{}, plain: map[values.Secret]bool{},
	}
	for _, pattern := range known.Keys {
		// A pattern covers everything below what it matches.
		c.keys = append(c.keys, regexp.MustCompile(`^`+text.Glob(strings.ToValidUTF8(pattern, "*"))+`($|[.\[])`))
	}
	for _, file := range known.Named {
		for _, path := range file.Paths {
			c.namedPaths[path] = true
		}
	}
	for _, file := range slices.Concat(known.Named, known.Decrypted) {
		for _, s := range file.Secrets {
			c.exact[s] = true
			// A helmfile template may have put the value anywhere, in any form.
			c.namedSearch.add(s.Text, part{secret, s.Path}, never)
		}
	}
	if c.blind {
		return c
	}
	c.supplied = tree.Leaves(known.Supplied.Map)
	for _, s := range known.Supplied.Secrets {
		c.exact[s], c.shapes[tree.Shape(s.Path)] = true, true
		c.texts[s.Text] = len(s.Text) >= searchable && !wordLike.MatchString(s.Text)
	}
	for path, leaf := range c.supplied {
		if c.isMarked(path, leaf) {
			c.shapes[tree.Shape(path)] = true
		} else {
			c.plain[values.Secret{Path: tree.Shape(path), Text: tree.Text(leaf)}] = true
		}
	}
	return c
}

// isMarked reports whether a value was decrypted here or named as a secret.
func (c *classifier) isMarked(path string, leaf any) bool {
	value := tree.Text(leaf)
	if c.exact[values.Secret{Path: path, Text: value}] || c.texts[value] || c.namedPaths[path] ||
		slices.ContainsFunc(c.keys, func(key *regexp.Regexp) bool { return key.MatchString(path) }) {
		return true
	}
	// Small numbers are equal too often by chance.
	_, isString := leaf.(string)
	return (isString || len(value) >= 4) && c.namedSearch.reveals(value)
}

// classify judges one leaf. payloads are those of the Secrets on its side.
func (c *classifier) classify(path string, leaf any, payloads *payloadSet) certainty {
	value, key := tree.Text(leaf), tree.LastKey(path)
	switch {
	case value == "":
		return notSecret // Booleans only choose branches.
	case c.isMarked(path, leaf):
		return certain
	case c.plain[values.Secret{Path: tree.Shape(path), Text: value}]:
		return notSecret
	case c.shapes[tree.Shape(path)]:
		return certain
	// From here on, the value is known only from a stored release.
	case isCredential(key), payloads.holds(value):
		return presumed
	case c.blind:
		return notSecret
	}
	now := c.supplied[path]
	if replacement, isString := now.(string); now != nil && (!isString || !placeholder.MatchString(replacement)) {
		return notSecret
	}
	// No longer supplied: removed, or its file was forgotten.
	if _, isString := leaf.(string); isString || len(value) >= 4 && !strings.HasSuffix(strings.ToLower(key), "port") {
		return presumed
	}
	return notSecret
}

// payloadSet holds the values of one side's Secrets.
type payloadSet struct {
	values []string
	whole  map[string]bool
	joined string
}

func payloadsOf(objects []*manifest.Object) *payloadSet {
	set := &payloadSet{whole: map[string]bool{}}
	for _, object := range objects {
		if !object.IsSecret() {
			continue
		}
		data, _ := object.Data()
		payload, _ := manifest.Payload(data)
		for _, value := range payload {
			set.values = append(set.values, value)
			set.whole[value], set.whole[base64.StdEncoding.EncodeToString([]byte(value))] = true, true
		}
	}
	slices.Sort(set.values)
	set.joined = strings.Join(set.values, "\x00")
	return set
}

// holds reports whether a value went into a payload, whole or embedded.
func (s *payloadSet) holds(value string) bool {
	return s.whole[value] && len(value) >= 4 || len(value) >= searchable && strings.Contains(s.joined, value)
}
