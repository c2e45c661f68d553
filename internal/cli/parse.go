package cli

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/xrash/smetrics"

	"helm-secrets-diff/internal/exit"
)

// flagSet offers options to pflag, so that arguments are read exactly as Helm reads them.
func flagSet(options []*option, skipUnknown bool) *pflag.FlagSet {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.Usage = func() {}
	set.ParseErrorsAllowlist.UnknownFlags = skipUnknown
	for _, o := range options {
		// Where the options of several commands are read together, the first of a name counts.
		if set.Lookup(o.name) == nil && set.ShorthandLookup(o.short) == nil {
			set.VarPF(o, o.name, o.short, o.usage).NoOptDefVal = o.bare
		}
	}
	return set
}

// parse sets the options, and returns the positional arguments.
func parse(options []*option, args []string, skipUnknown bool) ([]string, error) {
	set := flagSet(options, skipUnknown)
	err := set.ParseAll(args, func(flag *pflag.Flag, value string) error { return flag.Value.Set(value) })
	return set.Args(), explain(err, options)
}

// preview is a command line that was read without setting anything, and past any mistake.
type preview struct {
	// flags holds each flag's values, in order.
	flags       map[string][]string
	positionals []string
}

func look(options []*option, args []string) preview {
	seen := preview{flags: map[string][]string{}}
	set := flagSet(options, true)
	// Whoever parses the line in earnest reports its mistakes.
	_ = set.ParseAll(args, func(flag *pflag.Flag, value string) error {
		seen.flags[flag.Name] = append(seen.flags[flag.Name], value)
		return nil
	})
	seen.positionals = set.Args()
	return seen
}

// value returns the last value of a flag, or else of its variable.
func (p preview) value(flag, variable string) string {
	if given := p.flags[flag]; len(given) > 0 {
		return given[len(given)-1]
	}
	return os.Getenv(variable)
}

// firstPositional returns its place in args, or -1.
func firstPositional(options []*option, args []string) int {
	set := flagSet(options, true)
	set.SetInterspersed(false)
	err := set.ParseAll(args, func(*pflag.Flag, string) error { return nil })
	if err != nil || set.NArg() == 0 || set.ArgsLenAtDash() >= 0 {
		return -1
	}
	return len(args) - set.NArg()
}

// joinColor attaches the word of Helm 4's "--color never", since helm-diff's
// --color takes none, and pflag cannot have it both ways.
func joinColor(args []string) []string {
	at := slices.Index(args, "--color")
	if at < 0 || at+1 == len(args) || !slices.Contains([]string{"always", "auto", "never"}, args[at+1]) {
		return args
	}
	return slices.Concat(args[:at], []string{"--color=" + args[at+1]}, joinColor(args[at+2:]))
}

// explain rewords pflag's errors, which quote whole arguments.
func explain(err error, options []*option) error {
	if _, ours := errors.AsType[*exit.Error](err); ours || err == nil {
		return err
	}
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return exit.Usage.Errorf("--%s needs a value", missing.GetFlag().Name)
	}
	flag := "--"
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		flag = "-" + unknown.GetSpecifiedName()
	} else if ok {
		flag += unknown.GetSpecifiedName()
	} else if malformed, ok := errors.AsType[*pflag.InvalidSyntaxError](err); ok {
		flag, _, _ = strings.Cut(malformed.GetSpecifiedFlag(), "=")
	}
	// A quoted "--set a=b" arrives as one word, whose rest may be a secret.
	flag, _, _ = strings.Cut(flag, " ")
	failure := exit.Usage.Errorf("unknown flag %s", flag)
	names := make([]string, len(options))
	for i, o := range options {
		names[i] = "--" + o.name
	}
	if similar := closest(flag, names); similar != "" {
		return failure.Try("did you mean %s?", similar)
	}
	return failure.Try("add --help to see the flags")
}

// closest returns the candidate that typed is probably a slip for, or nothing.
func closest(typed string, candidates []string) string {
	best, least := "", min(3, len(strings.TrimLeft(typed, "-")))
	for _, candidate := range candidates {
		distance := smetrics.WagnerFischer(typed, candidate, 1, 1, 1)
		if len(typed) > 5 && strings.HasPrefix(candidate, typed) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	return best
}
