package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"helm-secrets-diff/internal/compat/helmwrapper"
	"helm-secrets-diff/internal/compat/plugins"
	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/report"
)

func (a *app) dispatch(ctx context.Context, args []string) error {
	switch a.role {
	case plugin, plugins.Diff:
		return a.runCommand(ctx, args)
	case standIn:
		return a.runHelm(ctx, args)
	case plugins.Secrets:
		return a.runHelmSecrets(ctx, args)
	case plugins.Getter:
		return a.runGetter(ctx, args)
	case setupRole:
		return a.runSetup()
	default:
		return exit.Usage.Errorf("unknown role %q", a.role).Try("run 'helm secrets-diff link' again")
	}
}

// runHelm runs a Helm command line: in this process if it is one of ours.
func (a *app) runHelm(ctx context.Context, args []string) error {
	a.wrapped = true
	if at := helmwrapper.Command(args); at >= 0 && slices.Contains([]string{plugin, plugins.Diff, plugins.Secrets}, args[at]) {
		a.role = args[at]
		return a.dispatch(ctx, slices.Delete(slices.Clone(args), at, at+1))
	}
	// Helm's flags also say where an imported key is to be found.
	line := parser{options: a.helmFlags().options, skipUnknown: true}.parse(args)
	for _, s := range line.settings {
		_ = s.option.Set(s.value) // Helm reports a bad value.
	}
	if err := readVariables(slices.Concat(a.helmFlags().options, a.globalFlags().options), line); err != nil {
		return err
	}
	helm, err := a.findHelm()
	if err != nil {
		return err
	}
	return helmwrapper.Wrapper{Helm: helm, Reader: a.runner().Reader, Stdout: a.stdout, Tied: a.underHelm}.Run(ctx, args)
}

// readVariables applies the variables of those options that line leaves unset.
func readVariables(options []*option, line commandLine) error {
	for _, o := range options {
		o.given = o.given || slices.ContainsFunc(line.settings, func(s setting) bool { return s.option.name == o.name })
		if err := o.readVariable(); err != nil {
			return err
		}
	}
	return nil
}

// findCommand looks past flags, which may precede the command.
func (a *app) findCommand(args []string) (command, []string, error) {
	upgrade, _ := a.command("upgrade")
	line := parser{options: upgrade.options()}.parse(args)
	a.noteExitCodes(line)
	if line.firstPositional < 0 {
		name := "help"
		if slices.Contains(args, "--version") {
			name = "version"
		} else if !slices.Contains(args, "--help") && !slices.Contains(args, "-h") {
			return command{}, nil, exit.Usage.Errorf("no command given")
		}
		c, _ := a.command(name)
		return c, nil, nil
	}
	name := args[line.firstPositional]
	if c, found := a.command(name); found {
		return c, slices.Delete(slices.Clone(args), line.firstPositional, line.firstPositional+1), nil
	}
	if a.role == plugins.Diff && len(line.positionals) == upgrade.least {
		return upgrade, args, nil // helm-diff's old form.
	}
	failure := exit.Usage.Errorf("unknown command %q", name)
	var names []string
	for _, c := range a.table {
		names = append(names, c.name)
	}
	if similar := closest(name, names); similar != "" {
		failure = failure.Try("did you mean %s?", similar)
	}
	return command{}, nil, failure
}

// noteExitCodes runs before anything can fail, a usage error included.
func (a *app) noteExitCodes(line commandLine) {
	for _, s := range line.settings {
		if s.option.name == "exit-codes" {
			a.scheme.Store(new(exit.Scheme(s.value)))
		}
	}
}

// startReport replaces an earlier run's report at once, so that a crash
// cannot leave its verdict standing.
func (a *app) startReport(c command, line commandLine) error {
	if !slices.ContainsFunc(c.options(), func(o *option) bool { return o.name == "report-file" }) {
		return nil
	}
	given := map[string]string{"report-file": os.Getenv(ownVariable + "REPORT_FILE"), "namespace": os.Getenv("HELM_NAMESPACE")}
	for _, s := range line.settings {
		given[s.option.name] = s.value
	}
	if given["report-file"] == "" || given["help"] == "true" {
		return nil
	}
	name := "all"
	if len(line.positionals) > 0 {
		name = filepath.Base(line.positionals[0])
	}
	path := strings.NewReplacer("{release}", name, "{namespace}", cmp.Or(given["namespace"], "default")).Replace(given["report-file"])
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		unfinished := exit.Internal.Errorf("the run did not finish")
		if err := report.WriteFile(path, nil, unfinished, a.scheme.Load().Code(exit.Outcome{Err: unfinished})); err != nil {
			return err
		}
	}
	a.reportPath.Store(&path)
	return nil
}

func (a *app) runCommand(ctx context.Context, args []string) error {
	c, args, err := a.findCommand(args)
	if err != nil {
		return err
	}
	if c.name == "exec" {
		if len(args) == 0 || len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
			return a.printHelp(c)
		}
		if args[0] == "--" {
			args = args[1:]
		}
		return a.runHelm(ctx, args)
	}
	line := parser{options: c.options(), skipUnknown: os.Getenv("HELM_DIFF_IGNORE_UNKNOWN_FLAGS") == "true"}.parse(args)
	if err := a.startReport(c, line); err != nil {
		return err
	}
	return a.execute(ctx, c, line)
}

// execute lets urfave/cli set the flags and call the command. Its help and its
// error handling are off: they print to stdout, and exit by themselves.
func (a *app) execute(ctx context.Context, c command, line commandLine) error {
	if line.err != nil {
		return line.err
	}
	options := c.options()
	application := &urfave.App{
		Name: c.name, HideHelp: true, HideVersion: true, Writer: io.Discard, ErrWriter: io.Discard,
		ExitErrHandler: func(*urfave.Context, error) {},
		OnUsageError: func(_ *urfave.Context, err error, _ bool) error {
			for _, o := range options {
				if o.failure != nil {
					return o.failure
				}
			}
			return exit.Usage.Errorf("%w", err)
		},
		Action: func(parsed *urfave.Context) error {
			if a.help {
				return a.printHelp(c)
			}
			if n := parsed.NArg(); n < c.least || n > c.most {
				return exit.Usage.Errorf("%s got %d argument(s)", c.name, n).Try("usage: %s", a.synopsis(c))
			}
			if err := readVariables(options, line); err != nil {
				return err
			}
			return c.run(ctx, parsed.Args().Slice())
		},
	}
	for _, o := range options {
		application.Flags = append(application.Flags, o)
	}
	return application.RunContext(ctx, append([]string{c.name}, line.canonical()...))
}
