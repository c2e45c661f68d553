package load

import (
	"context"
	"strings"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/secrets"
	"helm-secrets-diff/internal/support/userfile"
)

// importedKey returns the key that an import scheme names, or nil.
func (r *Reader) importedKey(ctx context.Context, ref reference) (*secrets.Key, error) {
	if ref.key == "" {
		return nil, nil
	}
	data, err := r.readKey(ctx, ref)
	return &secrets.Key{Origin: ref.key, PGP: strings.HasPrefix(ref.scheme, "secrets+gpg"), Data: data}, err
}

func (r *Reader) readKey(ctx context.Context, ref reference) ([]byte, error) {
	if !strings.HasSuffix(ref.scheme, "-kubernetes") {
		data, err := userfile.Read(ref.key)
		if err != nil {
			return nil, exit.Values.Errorf("cannot read the key %s: %w", ref.key, err)
		}
		return data, nil
	}
	secret, key, found := strings.Cut(ref.key, "#")
	if !found {
		return nil, exit.Usage.Errorf("%s names no key of the Secret", ref.key).Try("write %s://[NAMESPACE/]NAME#KEY?FILE", ref.scheme)
	}
	namespace, name, found := strings.Cut(secret, "/")
	if !found {
		namespace, name = "", secret
	}
	return r.ClusterSecret(ctx, namespace, name, key)
}
