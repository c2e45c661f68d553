package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"helm-secrets-diff/internal/compat/helmfile"
	"helm-secrets-diff/internal/compat/helmwrapper"
	"helm-secrets-diff/internal/compat/plugins"
	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/values/load"
)

// runHelmSecrets takes helm-secrets' command line: its own options, then one
// of its commands or any of Helm's.
func (a *app) runHelmSecrets(ctx context.Context, args []string) error {
	args, err := a.takeHelmSecretsOptions(args)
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
	args = joinColor(without(args, at))
	if !helmfile.IsCaller() {
		return a.execute(ctx, c, args, true)
	}
	// helmfile appends its --args, which are meant for Helm. Among them, -i
	// means --install, and must not decrypt the user's file in place.
	line := look(a.everyOption(), args)
	if len(line.positionals) == 0 {
		return a.execute(ctx, c, args, true)
	}
	err = a.takeGlobals(line, a.helmFlags(), a.globalFlags())
	if err != nil {
		return err
	}
	return c.options.run(ctx, a, line.positionals[:1])
}

// takeHelmSecretsOptions applies and removes the options before the command.
func (a *app) takeHelmSecretsOptions(args []string) ([]string, error) {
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
			a.helmSecrets.Backend, err = value, load.CheckBackend(value)
		case "--ignore-missing-values":
			takeNext(isBool)
			a.helmSecrets.IgnoreMissing = cmp.Or(value, "true") == "true"
		case "-q", "--quiet", "--decrypt-secrets-in-tmp-dir":
			takeNext(isBool)
		case "-a", "--backend-args", "--evaluate-templates", "--evaluate-templates-decode-secrets":
			takeNext(isBool)
			if value != "false" {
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
	err := a.takeGlobals(preview{})
	if err != nil {
		return err
	}
	file, err := a.newPlanner(ctx).Reader.Read(ctx, args[len(args)-1], load.AsText)
	if err != nil {
		return err
	}
	return report.Write(a.stdout, file.Data)
}
