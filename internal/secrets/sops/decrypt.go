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
)

// sops logs comments that it finds unencrypted, among other things.
func init() {
	for _, logger := range logging.Loggers {
		logger.SetOutput(io.Discard)
	}
}

// Plain is a decrypted file.
type Plain struct {
	// Text is the file in its own format, as 'sops decrypt' prints it.
	Text []byte
	// Leaves are the values that were encrypted. A wrapped file has one.
	Leaves []Leaf

	file    *File
	dataKey []byte
	// cipher remembers each value's IV, so an untouched value encrypts to
	// the same ciphertext again.
	cipher aes.Cipher
}

// Decrypt opens the file and verifies its MAC.
func (f *File) Decrypt(ctx context.Context, keys *Keys) (*Plain, error) {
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
	return &Plain{
		Text:    plaintext,
		Leaves:  encryptedLeaves(f.tree.Branches, opened.Branches),
		file:    f,
		dataKey: dataKey,
		cipher:  cipher,
	}, nil
}
