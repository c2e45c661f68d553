package sops

import (
	"context"
	"io"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/logging"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/secrets"
)

// sops logs comments that it finds unencrypted, among other things.
func init() {
	for _, logger := range logging.Loggers {
		logger.SetOutput(io.Discard)
	}
}

// sealer implements secrets.Sealer.
type sealer struct {
	file    *file
	dataKey []byte
	// cipher remembers each value's IV, so an untouched value encrypts to
	// the same ciphertext again.
	cipher aes.Cipher
}

// Open also verifies the file's MAC.
func (f *file) Open(ctx context.Context, extra *secrets.Key) (*secrets.Plain, error) {
	keys, err := f.backend.keysWith(extra)
	if err != nil {
		return nil, err
	}
	dataKey, err := keys.dataKey(ctx, f)
	if err != nil {
		return nil, err
	}
	cipher := aes.NewCipher()
	opened := sops.Tree{Metadata: f.tree.Metadata, Branches: clone(f.tree.Branches), FilePath: f.name}
	const restore = "restore the file from version control, and change it only with 'helm secrets-diff edit' or sops"
	mac, err := opened.Decrypt(dataKey, cipher)
	if err != nil {
		return nil, exit.Values.Errorf("%s: a value does not decrypt: it was added, moved or changed by hand", f.name).Try(restore)
	}
	recorded, err := cipher.Decrypt(opened.Metadata.MessageAuthenticationCode, dataKey, opened.Metadata.LastModified.Format(time.RFC3339))
	if err != nil || recorded != mac {
		return nil, exit.Values.Errorf("%s: MAC mismatch: the file was changed after it was encrypted", f.name).Try(restore)
	}
	plaintext, err := store(f.format, config.NewStoresConfig()).EmitPlainFile(forOutput(f.format, opened.Branches))
	if err != nil {
		return nil, exit.Values.Errorf("%s: the decrypted values cannot be written in the file's format", f.name)
	}
	if f.format == formats.Json {
		plaintext = escapeForYAML(plaintext)
	}
	return &secrets.Plain{
		Text:   plaintext,
		Leaves: encryptedLeaves(f.tree.Branches, opened.Branches),
		Sealer: &sealer{f, dataKey, cipher},
	}, nil
}
