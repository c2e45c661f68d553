package sops

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/keyservice"

	"helm-secrets-diff/internal/support/userfile"
)

// identities are private keys that sops would not find by itself. They stay
// in memory: no key ring or key file is made for them.
type identities struct {
	age     age.ParsedIdentities
	pgp     openpgp.EntityList
	origins []string
}

// withAge returns keys that also try the age identities in data, which came
// from origin.
func (k *keyring) withAge(origin string, data []byte) (*keyring, error) {
	with := k.extended(origin)
	if err := with.imported.age.Import(string(userfile.Clean(data))); err != nil || len(with.imported.age) == len(k.imported.age) {
		return nil, errors.New("it holds no valid age identity")
	}
	return with, nil
}

// withPGP is withAge for PGP secret keys without a passphrase.
func (k *keyring) withPGP(origin string, data []byte) (*keyring, error) {
	ring, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(userfile.Clean(data)))
	if err != nil {
		ring, err = openpgp.ReadKeyRing(bytes.NewReader(data))
	}
	if err != nil || len(ring) == 0 {
		return nil, errors.New("it holds no valid PGP key")
	}
	with := k.extended(origin)
	with.imported.pgp = append(with.imported.pgp, ring...)
	return with, nil
}

func (k *keyring) extended(origin string) *keyring {
	return &keyring{timeout: k.timeout, imported: identities{
		age:     slices.Clone(k.imported.age),
		pgp:     slices.Clone(k.imported.pgp),
		origins: append(slices.Clone(k.imported.origins), origin),
	}}
}

// open returns the data key, or nil if none of these identities fits.
func (ids identities) open(request *keyservice.DecryptRequest) []byte {
	if request.Key.GetAgeKey() != nil {
		candidates := append(slices.Clone(ids.age), reencodedAgeIdentities()...)
		if len(candidates) == 0 {
			return nil
		}
		key := &age.MasterKey{Recipient: request.Key.GetAgeKey().GetRecipient(), EncryptedKey: string(request.Ciphertext)}
		candidates.ApplyToMasterKey(key)
		dataKey, _ := key.Decrypt()
		return dataKey
	}
	if request.Key.GetPgpKey() == nil || len(ids.pgp) == 0 {
		return nil
	}
	block, err := armor.Decode(bytes.NewReader(request.Ciphertext))
	if err != nil {
		return nil
	}
	message, err := openpgp.ReadMessage(block.Body, ids.pgp, nil, nil)
	if err != nil {
		return nil
	}
	dataKey, err := io.ReadAll(message.UnverifiedBody)
	if err != nil {
		return nil
	}
	return dataKey
}

// reencodedAgeIdentities reads the key files that sops refuses for a byte
// order mark or UTF-16, as PowerShell writes them.
func reencodedAgeIdentities() age.ParsedIdentities {
	var ids age.ParsedIdentities
	for _, path := range []string{os.Getenv(age.SopsAgeKeyFileEnv), defaultAgeFile()} {
		// A pipe can be read only once, and that is left to sops.
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if data, err := userfile.Read(path); err == nil && !bytes.Equal(userfile.Decode(data), data) {
			_ = ids.Import(string(userfile.Clean(data)))
		}
	}
	return ids
}

func defaultAgeFile() string {
	dir := os.Getenv("XDG_CONFIG_HOME")
	if dir == "" {
		dir, _ = os.UserConfigDir()
	}
	return filepath.Join(dir, filepath.FromSlash(age.SopsAgeKeyUserConfigPath))
}

// ageLocations lists where identities are looked for, and what is there.
func (ids identities) ageLocations() string {
	file := func(path string) string {
		if _, err := os.Stat(path); err != nil {
			return path + " (not found)"
		}
		return path
	}
	places := slices.Clone(ids.origins)
	var unset []string
	for _, name := range []string{age.SopsAgeKeyFileEnv, age.SopsAgeKeyEnv, age.SopsAgeKeyCmdEnv, age.SopsAgeSshPrivateKeyFileEnv, age.SopsAgeSshPrivateKeyCmdEnv} {
		switch value := os.Getenv(name); {
		case value == "":
			unset = append(unset, name)
		case strings.Contains(value, "AGE-SECRET-KEY-") && name != age.SopsAgeKeyEnv:
			places = append(places, name+" (holds a key itself; use "+age.SopsAgeKeyEnv+" for that)")
		case strings.HasSuffix(name, "_FILE") && !strings.Contains(value, "PRIVATE KEY"):
			places = append(places, name+"="+file(value))
		default:
			places = append(places, name)
		}
	}
	places = append(places, file(defaultAgeFile()), "~/.ssh/id_ed25519", "~/.ssh/id_rsa")
	if len(unset) == 0 {
		return strings.Join(places, ", ")
	}
	return strings.Join(places, ", ") + "; not set: " + strings.Join(unset, ", ")
}

func gnupgHome() string {
	if home := os.Getenv("GNUPGHOME"); home != "" {
		return "GNUPGHOME=" + home
	}
	return "~/.gnupg"
}
