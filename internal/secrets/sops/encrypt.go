package sops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/cmd/sops/common"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/keyservice"
	"github.com/getsops/sops/v3/kms"
	"github.com/getsops/sops/v3/pgp"
	"github.com/getsops/sops/v3/version"
	"go.yaml.in/yaml/v3"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/secrets"
	"helm-secrets-diff/internal/support/safeyaml"
	"helm-secrets-diff/internal/support/userfile"
)

// Create returns an empty file under a fresh data key, for the recipients that
// sops would choose. As in sops, the name's extension decides the format.
func (b *Backend) Create(ctx context.Context, name string) (*secrets.Plain, error) {
	keys, err := b.keysWith(nil)
	if err != nil {
		return nil, err
	}
	rule, err := creationRule(name)
	if err != nil {
		return nil, exit.Values.Errorf("no keys to encrypt %s for: %w", name, err).
			Try("add a creation rule for it to .sops.yaml, or set SOPS_AGE_RECIPIENTS")
	}
	if rule.UnencryptedSuffix+rule.EncryptedSuffix+rule.UnencryptedRegex+rule.EncryptedRegex+rule.UnencryptedCommentRegex+rule.EncryptedCommentRegex == "" {
		rule.UnencryptedSuffix = sops.DefaultUnencryptedSuffix
	}
	created := &file{backend: b, name: name, format: formats.FormatForPath(name), tree: sops.Tree{Metadata: sops.Metadata{
		KeyGroups:               rule.KeyGroups,
		ShamirThreshold:         rule.ShamirThreshold,
		UnencryptedSuffix:       rule.UnencryptedSuffix,
		EncryptedSuffix:         rule.EncryptedSuffix,
		UnencryptedRegex:        rule.UnencryptedRegex,
		EncryptedRegex:          rule.EncryptedRegex,
		UnencryptedCommentRegex: rule.UnencryptedCommentRegex,
		EncryptedCommentRegex:   rule.EncryptedCommentRegex,
		MACOnlyEncrypted:        rule.MACOnlyEncrypted,
		Version:                 version.Version,
	}}}
	a, err := keys.begin(ctx)
	if err != nil {
		return nil, err
	}
	dataKey, errs := created.tree.GenerateDataKeyWithKeyServices([]keyservice.KeyServiceClient{a})
	if len(errs) > 0 {
		return nil, exit.Values.Errorf("cannot encrypt %s for its recipients%s", name, a.report()).Try("check the keys in .sops.yaml")
	}
	return &secrets.Plain{Sealer: &sealer{created, dataKey, aes.NewCipher()}}, nil
}

func configPath(name string) (string, error) {
	if path := os.Getenv("SOPS_CONFIG"); path != "" {
		return path, nil
	}
	// sops searches upwards from the working directory; helm-secrets makes
	// that the file's directory.
	if absolute, err := filepath.Abs(name); err == nil {
		if path, err := config.FindConfigFile(absolute); err == nil {
			return path, nil
		}
	}
	if path, err := config.FindConfigFile("."); err == nil {
		return path, nil
	}
	return "", errors.New("found no .sops.yaml")
}

func creationRule(name string) (*config.Config, error) {
	rule, ruleErr := configuredRule(name)
	group, err := recipientsFromEnvironment()
	switch {
	case err != nil:
		return nil, err
	case len(group) == 0:
		return rule, ruleErr
	case ruleErr != nil:
		rule = &config.Config{}
	}
	rule.KeyGroups, rule.ShamirThreshold = []sops.KeyGroup{group}, 0
	return rule, nil
}

func configuredRule(name string) (*config.Config, error) {
	path, err := configPath(name)
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	rule, err := config.LoadCreationRuleForFile(path, absolute, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if rule == nil || len(rule.KeyGroups) == 0 || len(rule.KeyGroups[0]) == 0 {
		return nil, fmt.Errorf("%s has no creation rule with a key", path)
	}
	return rule, nil
}

func recipientsFromEnvironment() (sops.KeyGroup, error) {
	var group sops.KeyGroup
	ageKeys, err := age.MasterKeysFromRecipients(os.Getenv("SOPS_AGE_RECIPIENTS"))
	if err != nil {
		return nil, errors.New("SOPS_AGE_RECIPIENTS holds something other than age recipients")
	}
	for _, key := range ageKeys {
		group = append(group, key)
	}
	for _, key := range pgp.MasterKeysFromFingerprintString(os.Getenv("SOPS_PGP_FP")) {
		group = append(group, key)
	}
	for _, key := range kms.MasterKeysFromArnString(os.Getenv("SOPS_KMS_ARN"), nil, "") {
		group = append(group, key)
	}
	return group, nil
}

// Seal encrypts new content for the file, under its data key and rules.
func (s *sealer) Seal(content []byte) ([]byte, error) {
	f := s.file
	settings := config.NewStoresConfig()
	if path, err := configPath(f.name); err == nil {
		settings, err = config.LoadStoresConfig(path)
		if err != nil {
			return nil, exit.Values.Errorf("%s: %w", path, err)
		}
	}
	fileStore := store(f.format, settings)
	branches, err := load(fileStore, f.format, content)
	if err != nil {
		return nil, exit.Values.Errorf("%s: %w", f.name, err).Try("correct the text")
	}
	sealed := sops.Tree{Metadata: f.tree.Metadata, Branches: branches, FilePath: f.name}
	if common.EncryptTree(common.EncryptTreeOpts{Tree: &sealed, Cipher: s.cipher, DataKey: s.dataKey}) != nil {
		return nil, exit.Values.Errorf("%s: it holds a key that is not a string, or a value that sops cannot encrypt", f.name).
			Try("quote numeric keys and very large numbers")
	}
	sealed.Branches = forOutput(f.format, sealed.Branches)
	out, err := fileStore.EmitEncryptedFile(sealed)
	if err != nil {
		return nil, exit.Values.Errorf("%s: the encrypted values cannot be written in the file's format", f.name)
	}
	return out, nil
}

func load(fileStore sops.Store, format formats.Format, content []byte) (sops.TreeBranches, error) {
	if format != formats.Binary {
		content = userfile.Clean(content)
		if err := userfile.CheckConflict(content); err != nil {
			return nil, err
		}
	}
	if format == formats.Yaml {
		if _, err := safeyaml.Documents(content); err != nil {
			return nil, err
		}
	}
	branches, err := fileStore.LoadPlainFile(content)
	switch {
	case err != nil && format == formats.Yaml:
		return nil, safeyaml.SyntaxError(err)
	case err != nil:
		return nil, fmt.Errorf("not valid %s", fileStore.Name())
	case len(branches) == 0:
		return nil, errors.New("there are no values to encrypt")
	}
	for _, branch := range branches {
		if fileStore.HasSopsTopLevelKey(branch) {
			return nil, errors.New("the top-level key 'sops' is reserved for sops' metadata")
		}
	}
	return branches, nil
}

var oldBoolean = regexp.MustCompile(`^(?:[yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$`)

// Warnings names the lines of content whose meaning encryption would change:
// Helm reads a bare no or off as false, while sops stores it as a string,
// which a template reads as true.
func (s *sealer) Warnings(content []byte) []string {
	if s.file.format != formats.Yaml {
		return nil
	}
	var warnings []string
	var walk func(node *yaml.Node)
	walk = func(node *yaml.Node) {
		if node.Kind == yaml.ScalarNode && node.Style == 0 && oldBoolean.MatchString(node.Value) {
			warnings = append(warnings, fmt.Sprintf("%s line %d: sops turns a bare yes, no, on or off into a string, "+
				"which a template always reads as true; write true or false, or quote it", s.file.name, node.Line))
		}
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode || i%2 == 1 {
				walk(child)
			}
		}
	}
	documents, _ := safeyaml.Documents(userfile.Clean(content))
	for _, document := range documents {
		walk(document)
	}
	return warnings
}
