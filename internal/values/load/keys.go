package load

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/secrets/sops"
	"helm-secrets-diff/internal/support/userfile"
)

// keysFor adds the key that an import scheme names.
func (r *Reader) keysFor(ctx context.Context, ref reference) (*sops.Keys, error) {
	keys, err := r.Keys()
	if err != nil || ref.key == "" {
		return keys, err
	}
	data, err := r.readKey(ctx, ref)
	if err != nil {
		return nil, err
	}
	with := keys.WithAge
	if strings.HasPrefix(ref.scheme, "secrets+gpg") {
		with = keys.WithPGP
	}
	if keys, err = with(ref.key, data); err != nil {
		return nil, exit.Values.Errorf("key %s: %w", ref.key, err)
	}
	return keys, nil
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

// Keys returns sops' keys, with those of HELM_SECRETS_LOAD_GPG_KEYS.
func (r *Reader) Keys() (*sops.Keys, error) {
	r.loadKeys.Do(func() { r.keys, r.keysErr = withListedPGPKeys(&sops.Keys{Timeout: r.Timeout}) })
	return r.keys, r.keysErr
}

func withListedPGPKeys(keys *sops.Keys) (*sops.Keys, error) {
	const variable = "HELM_SECRETS_LOAD_GPG_KEYS"
	if os.Getenv(variable) == "false" {
		return keys, nil
	}
	for listed := range strings.FieldsSeq(os.Getenv(variable)) {
		paths := []string{listed}
		if info, err := os.Stat(listed); err == nil && info.IsDir() {
			paths, _ = filepath.Glob(filepath.Join(listed, "[^.]*"))
		}
		for _, path := range paths {
			data, err := userfile.Read(path)
			if err == nil {
				keys, err = keys.WithPGP(path, data)
			}
			if err != nil {
				return nil, exit.Values.Errorf("%s: %s: %w", variable, path, err)
			}
		}
	}
	return keys, nil
}
