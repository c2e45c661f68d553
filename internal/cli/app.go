// Package cli turns arguments into typed requests, and results into an exit code.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-logr/logr"
	urfave "github.com/urfave/cli/v2"
	"k8s.io/klog/v2"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/link"
	"helm-secrets-diff/internal/mask"
	"helm-secrets-diff/internal/process"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/text"
	"helm-secrets-diff/internal/wrapper"
)

// The roles beside those of the companions.
const (
	plugin    = "secrets-diff"
	standIn   = "helm-sops"
	setupRole = "setup"
)

// app is one run of the program.
type app struct {
	*settings
	stdin, stdout, stderr *os.File
	table                 []command

	role string
	// underHelm is set when Helm started this process.
	underHelm bool
	// wrapped is set when whatever Helm runs next will go through the wrapper too.
	wrapped bool

	// These are read after a signal, while the command may still be running.
	scheme     atomic.Pointer[exit.Scheme]
	reportPath atomic.Pointer[string]
	results    atomic.Pointer[[]mask.Comparison]
}

func newApp(role string) *app {
	a := &app{settings: defaults(), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, role: role}
	a.table = a.commands()
	a.scheme.Store(new(exit.Standard))
	a.results.Store(new([]mask.Comparison))
	return a
}

// Main runs the program, and returns its exit code.
func Main(argv []string) int {
	role, args := plugin, argv[1:]
	if name := strings.TrimSuffix(filepath.Base(argv[0]), ".exe"); name == standIn || name == "helm" {
		role = standIn
	} else if len(args) > 0 && strings.HasPrefix(args[0], link.RoleFlag) {
		role, args = strings.TrimPrefix(args[0], link.RoleFlag), args[1:]
	}
	a := newApp(role)
	a.underHelm = role != standIn && os.Getenv("HELM_PLUGIN_DIR") != ""
	silenceLibraries()
	return a.conclude(process.Supervise(a.underHelm, func() (bool, error) {
		err := a.dispatch(context.Background(), args)
		return a.detailed && !a.revert && report.Changed(*a.results.Load()), err
	}))
}

// silenceLibraries discards their logs, which quote values: Helm's warnings
// about tables do. What they print themselves, such as sops' prompt for a PGP
// passphrase, goes to stderr.
func silenceLibraries() {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())
	os.Stdout = os.Stderr
}

func (a *app) conclude(outcome exit.Outcome) int {
	scheme := *a.scheme.Load()
	var failure *exit.Error
	if _, forwarded := errors.AsType[exit.Forwarded](outcome.Err); outcome.Err != nil && !forwarded {
		failure = a.printError(outcome.Err)
	}
	if path := a.reportPath.Load(); path != nil {
		if err := report.WriteFile(*path, *a.results.Load(), failure, scheme.Code(outcome)); err != nil && outcome.Err == nil {
			outcome.Err = a.printError(err)
		}
	}
	return scheme.Code(outcome)
}

func (a *app) printError(err error) *exit.Error {
	failure := exit.Describe(err)
	failure = failure.Class.Errorf("%s", text.Inert(failure.Error())).Try("%s", failure.Hint)
	if _, stopped := errors.AsType[exit.Signalled](err); stopped {
		failure.Hint = "there is no verdict; run it again"
	}
	fmt.Fprintf(a.stderr, "Error: %s\nHint: %s\n", failure, failure.Hint)
	return failure
}

func (a *app) print(format string, args ...any) error {
	return report.Write(a.stdout, fmt.Appendf(nil, format, args...))
}

func (a *app) dispatch(ctx context.Context, args []string) error {
	var scheme string
	_ = choice("exit-codes", &scheme, "", string(exit.Extended)).ours().readVariable()
	if scheme != "" {
		a.scheme.Store(new(exit.Extended))
	}
	switch a.role {
	case plugin, link.Diff:
		return a.runCommand(ctx, args)
	case standIn:
		return a.runHelm(ctx, args)
	case link.Secrets:
		return a.runHelmSecrets(ctx, args)
	case link.Getter:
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
	if at := wrapper.Command(args); at >= 0 && slices.Contains([]string{plugin, link.Diff, link.Secrets}, args[at]) {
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
	return wrapper.Wrapper{Helm: helm, Reader: a.runner().Reader, Stdout: a.stdout, Tied: a.underHelm}.Run(ctx, args)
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
	if a.role == link.Diff && len(line.positionals) == upgrade.least {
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
	if given["report-file"] == "" {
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
				a.reportPath.Store(nil)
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
