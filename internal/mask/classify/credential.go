package classify

import (
	"regexp"
	"slices"
	"strings"

	"helm-secrets-diff/internal/values/keypath"
	"helm-secrets-diff/internal/values/tree"
)

var (
	credentialKey = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|pwd|(^|[-_.])pw|secret|token|.key|credential|dsn|connection[-_]?string|(^|[-_.])pin|salt)s?$`)
	// referenceKey refers to a Secret, or to another kind of key.
	referenceKey = regexp.MustCompile(`(?i)checksum|existing|pull[-_]?secret|automount|bypass|tls[-_]?secret|(topology|label|public)[-_]?key`)
	// credentialValue is a private key, a URL with a password, or a webhook's address.
	credentialValue = regexp.MustCompile(`PRIVATE KEY|://[^\s:/@]*:[^\s@]+@|(?i)://\S*(hooks?[./]|[?&](token|key|sig|password)=)`)
	// placeholder is what a plain file holds in place of a secret that another file overrides.
	placeholder = regexp.MustCompile(`(?i)^(|change[-_ ]?(me|it).*|replace.*|from[-_ ].*|\$\{.*\}|ref\+.*|.*placeholder.*|todo|tbd|x{3,}|\*+|dummy|overrid.*|unset|none|secret|set[-_ ](me|in).*|<.*>)$`)
	WordLike    = regexp.MustCompile(`^[A-Za-z._/: -]+$`)
)

// IsCredential reports whether a key names a credential.
func IsCredential(key string) bool {
	return credentialKey.MatchString(key) && !referenceKey.MatchString(key)
}

// looksLikeCredential goes by the leaf's keys, by the name beside it in a
// list of variables, and by its text.
func (s stored) looksLikeCredential(path string) bool {
	if credentialValue.MatchString(tree.Text(s.leaves[path])) {
		return true
	}
	if variable, isValue := strings.CutSuffix(path, "].value"); isValue && IsCredential(tree.Text(s.leaves[variable+"].name"])) {
		return true
	}
	keys := strings.Split(strings.ReplaceAll(keypath.Shape(path), "[]", ""), ".")
	// Below "secret", these describe a Secret.
	if slices.Contains([]string{"name", "secretName", "key", "type", "mountPath", "path"}, keys[len(keys)-1]) {
		return false
	}
	return slices.ContainsFunc(keys[max(0, len(keys)-2):], IsCredential)
}

// LooksLikeCredential judges a value of unknown origin by its name and its text.
func LooksLikeCredential(name, value string) bool {
	isSwitch := slices.Contains([]string{"", "true", "false", "null", "{}", "[]"}, value)
	return !isSwitch && IsCredential(name) || credentialValue.MatchString(value)
}
