package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"helm-secrets-diff/internal/compat/helmfile"
	"helm-secrets-diff/internal/compat/helmwrapper"
	"helm-secrets-diff/internal/compat/plugins"
	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/secrets/editor"
	"helm-secrets-diff/internal/secrets/sops"
	"helm-secrets-diff/internal/support/userfile"
	"helm-secrets-diff/internal/values/load"
)

// runHelmSecrets takes helm-secrets' command line: its own options, then one
// of its commands or any of Helm's.
func (a *app) runHelmSecrets(ctx context.Context, args []string) error {
	args, err := takeHelmSecretsOptions(args)
	if err != nil {
		return err
	}
	at := helmwrapper.Command(args)
	if at < 0 && (slices.Contains(args, "--version") || slices.Contains(args, "-v")) {
		return a.print("%s\n", plugins.SecretsVersion)
	}
	if at < 0 || args[at] == "help" {
		return a.print("%s", helmSecretsHelp)
	}
	if args[at] == "dir" {
		installed, err := a.plugins()
		if err != nil {
			return err
		}
		return a.print("%s", pluginDirectory(installed.Binary))
	}
	if !slices.Contains([]string{"decrypt", "encrypt", "edit"}, args[at]) {
		return a.runHelm(ctx, args)
	}
	c, _ := a.command(args[at])
	args = slices.Delete(args, at, at+1)
	if !helmfile.IsCaller() {
		return a.execute(ctx, c, parser{options: c.options(), skipUnknown: true}.parse(args))
	}
	// helmfile appends its --args, which are meant for Helm. Among them, -i
	// means --install, and must not decrypt the user's file in place.
	line := parser{options: slices.Concat(a.globalFlags().options, a.helmFlags().options), skipUnknown: true}.parse(args)
	line.positionals = line.positionals[:min(1, len(line.positionals))]
	return a.execute(ctx, c, line)
}

// takeHelmSecretsOptions applies and removes the options before the command.
func takeHelmSecretsOptions(args []string) ([]string, error) {
	var rest []string
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || helmwrapper.Command(append(slices.Clone(rest), args[0])) < 0) {
		name, value, attached := strings.Cut(args[0], "=")
		takeNext := func(accept func(string) bool) {
			if !attached && len(args) > 1 && accept(args[1]) {
				value, args = args[1], args[1:]
			}
		}
		isBool := func(word string) bool { return word == "true" || word == "false" }
		var err error
		switch name {
		case "-b", "--backend":
			takeNext(func(string) bool { return true })
			err = errors.Join(load.CheckBackend(value), os.Setenv("HELM_SECRETS_BACKEND", value))
		case "--ignore-missing-values":
			takeNext(isBool)
			err = os.Setenv("HELM_SECRETS_IGNORE_MISSING_VALUES", cmp.Or(value, "true"))
		case "-q", "--quiet", "--decrypt-secrets-in-tmp-dir":
			takeNext(isBool)
		case "-a", "--backend-args", "--evaluate-templates", "--evaluate-templates-decode-secrets":
			if takeNext(isBool); value != "false" {
				err = exit.Usage.Errorf("helm-secrets' %s is not supported", name).Try("sops is built in: set it up through its SOPS_* variables")
			}
		default:
			rest = append(rest, args[0])
		}
		if err != nil {
			return nil, err
		}
		args = args[1:]
	}
	if os.Getenv("HELM_SECRETS_EVALUATE_TEMPLATES") == "true" {
		return nil, load.CheckBackend("vals")
	}
	return append(rest, args...), nil
}

// runGetter answers Helm's call for a secrets:// URL, which comes after the
// client certificate, key and authority.
func (a *app) runGetter(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return exit.Usage.Errorf("the getter needs a URL").Try("use it through Helm: -f secrets://FILE")
	}
	if err := readVariables(slices.Concat(a.helmFlags().options, a.globalFlags().options), commandLine{}); err != nil {
		return err
	}
	file, err := a.runner().Reader.Read(ctx, args[len(args)-1], load.AsText)
	if err != nil {
		return err
	}
	return report.Write(a.stdout, file.Data)
}

func (a *app) runDecrypt(ctx context.Context, args []string) error {
	file, err := a.runner().Reader.Read(ctx, args[0], load.AsText)
	if err != nil {
		return err
	}
	if file.Plain == nil {
		return exit.Values.Errorf("%s is not encrypted", file.Name).Try("encrypt it with 'helm secrets-diff encrypt -i'")
	}
	if err := helmfile.NoteDecrypted(args[0]); err != nil {
		return err
	}
	if a.terraform {
		return a.print(`{"content_base64":"%s"}`, base64.StdEncoding.EncodeToString(file.Plain.Text))
	}
	return a.deliver(args[0], file.Plain.Text)
}

// deliver prints data or, with --in-place, makes it the content of path.
func (a *app) deliver(path string, data []byte) error {
	if !a.inPlace {
		return report.Write(a.stdout, data)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return exit.Usage.Errorf("--in-place needs a local file")
	}
	if err := userfile.Replace(path, data, 0o600); err != nil {
		return exit.Values.Errorf("cannot write %s: %w", path, err).Try("check the permissions of its directory")
	}
	return nil
}

func (a *app) runEncrypt(ctx context.Context, args []string) error {
	path := args[0]
	content, err := userfile.Read(path)
	if err != nil {
		return exit.Values.Errorf("cannot read %s: %w", path, err).Try("check the path; 'helm secrets-diff edit' creates a new file")
	}
	if sealed, err := sops.Recognise(path, content); err != nil {
		return err
	} else if sealed != nil {
		return exit.Values.Errorf("%s is already encrypted", path).Try("change it with 'helm secrets-diff edit'")
	}
	keys, err := a.runner().Reader.Keys()
	if err != nil {
		return err
	}
	file, err := sops.New(ctx, path, keys)
	if err != nil {
		return err
	}
	encrypted, err := file.Seal(content)
	if err != nil {
		return err
	}
	for _, warning := range file.Warnings(content) {
		fmt.Fprintln(a.stderr, "Warning: "+warning)
	}
	return a.deliver(path, encrypted)
}

func (a *app) runEdit(ctx context.Context, args []string) error {
	keys, err := a.runner().Reader.Keys()
	if err != nil {
		return err
	}
	session := editor.Session{Path: args[0], Keys: keys, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr}
	return session.Run(ctx)
}
