package load

import (
	"os"
	"regexp"
	"strconv"
	"strings"

	"helm-secrets-diff/internal/exit"
)

// Schemes are the URL schemes of helm-secrets that the getter answers.
var Schemes = []string{
	"secrets",
	"secrets+age-import", "secrets+age-import-kubernetes",
	"secrets+gpg-import", "secrets+gpg-import-kubernetes",
	"secrets+literal",
}

// HelmSecrets are the settings that helm-secrets takes as flags or as variables.
type HelmSecrets struct {
	Backend       string
	IgnoreMissing bool
}

const (
	backendVariable       = "HELM_SECRETS_BACKEND"
	ignoreMissingVariable = "HELM_SECRETS_IGNORE_MISSING_VALUES"
)

// HelmSecretsFromEnvironment reads the variables.
func HelmSecretsFromEnvironment() HelmSecrets {
	return HelmSecrets{Backend: os.Getenv(backendVariable), IgnoreMissing: os.Getenv(ignoreMissingVariable) == "true"}
}

// Variables returns the entries that give a child process the same settings.
func (h HelmSecrets) Variables() []string {
	if h == HelmSecretsFromEnvironment() {
		return nil
	}
	return []string{backendVariable + "=" + h.Backend, ignoreMissingVariable + "=" + strconv.FormatBool(h.IgnoreMissing)}
}

// reference is a parsed -f or --set-file argument.
type reference struct {
	// location is a path, a URL or "-".
	location string
	// scheme is one of Schemes, or empty.
	scheme string
	// key locates the private key of an import scheme.
	key      string
	optional bool
}

var (
	secretsScheme = regexp.MustCompile(`^(secrets(?:\+[a-z-]+)?)://`)
	remoteScheme  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)
	backendPrefix = regexp.MustCompile(`^(sops|vals|noop)!`)
)

// parse reads [SCHEME://][?][BACKEND!][KEY?]LOCATION. Without a scheme, the
// prefixes count only when Lenient is set, as under 'helm secrets'.
func (r *Reader) parse(argument string) (reference, error) {
	ref := reference{location: argument}
	if scheme := secretsScheme.FindStringSubmatch(argument); scheme != nil {
		ref.scheme, ref.location = scheme[1], argument[len(scheme[0]):]
	} else if !r.Lenient {
		return ref, nil
	}
	ref.location, ref.optional = strings.CutPrefix(ref.location, "?")
	ref.optional = ref.optional || r.HelmSecrets.IgnoreMissing

	backend := r.HelmSecrets.Backend
	if prefix := backendPrefix.FindStringSubmatch(ref.location); prefix != nil {
		backend, ref.location = prefix[1], ref.location[len(prefix[0]):]
	}
	if err := CheckBackend(backend); err != nil {
		return ref, err
	}
	switch ref.scheme {
	case "", "secrets":
	case "secrets+literal":
		return ref, exit.Values.Errorf("secrets+literal:// needs the vals backend, which is not supported").Try(backendHint)
	case "secrets+age-import", "secrets+age-import-kubernetes", "secrets+gpg-import", "secrets+gpg-import-kubernetes":
		var found bool
		ref.key, ref.location, found = strings.Cut(ref.location, "?")
		if !found || ref.key == "" {
			return ref, exit.Usage.Errorf("%s:// needs a key and a file", ref.scheme).Try("write %s://KEY?FILE", ref.scheme)
		}
	default:
		return ref, exit.Usage.Errorf("unknown scheme %s://", ref.scheme).Try("use one of %s", strings.Join(Schemes, ", "))
	}
	if secretsScheme.MatchString(ref.location) {
		return ref, exit.Usage.Errorf("one secrets:// reference is nested in another").Try("name the file directly")
	}
	return ref, nil
}

const backendHint = "keep the value in a SOPS file, or let helmfile resolve it and name it with --mask-key"

// CheckBackend refuses every helm-secrets backend but sops.
func CheckBackend(name string) error {
	if name == "" || name == "sops" {
		return nil
	}
	return exit.Values.Errorf("the %s backend is not supported; only sops is", name).Try(backendHint)
}

func (r reference) remote() bool { return remoteScheme.MatchString(r.location) }
func (r reference) stdin() bool  { return strings.TrimSpace(r.location) == "-" }
