package cli

import (
	"slices"
	"strings"

	"github.com/xrash/smetrics"

	"helm-secrets-diff/internal/exit"
)

// commandLine is arguments in Helm's syntax, taken apart. urfave/cli reads
// only --name=value before the positional arguments, so that is what it gets.
type commandLine struct {
	settings    []setting
	positionals []string
	// firstPositional is the place of the first one in the arguments, or -1.
	firstPositional int
	// err is the first mistake. Parsing goes on, to learn how to report it.
	err error
}

type setting struct {
	option *option
	value  string
}

// parser reads flags anywhere, bundled or with attached values, as pflag does.
type parser struct {
	options []*option
	// skipUnknown drops a flag that is not known, with what looks like its value.
	skipUnknown bool

	rest []string
	line commandLine
}

func (p parser) parse(args []string) commandLine {
	p.rest, p.line.firstPositional = args, -1
	for len(p.rest) > 0 {
		arg := p.next()
		switch {
		case arg == "--":
			p.line.positionals, p.rest = append(p.line.positionals, p.rest...), nil
		case strings.HasPrefix(arg, "--"):
			p.long(arg[2:])
		case strings.HasPrefix(arg, "-") && arg != "-":
			p.bundle(arg[1:])
		default:
			if p.line.positionals = append(p.line.positionals, arg); p.line.firstPositional < 0 {
				p.line.firstPositional = len(args) - len(p.rest) - 1
			}
		}
	}
	return p.line
}

func (p *parser) next() string {
	arg := p.rest[0]
	p.rest = p.rest[1:]
	return arg
}

func (p *parser) fail(err error) {
	if p.line.err == nil {
		p.line.err = err
	}
}

func (p *parser) long(arg string) {
	name, value, attached := strings.Cut(arg, "=")
	at := slices.IndexFunc(p.options, func(o *option) bool { return o.name == name })
	if at < 0 {
		p.unknown("--"+name, attached)
		return
	}
	p.take(p.options[at], value, attached)
}

func (p *parser) bundle(letters string) {
	for letters != "" {
		letter, rest := letters[:1], letters[1:]
		value, assigned := strings.CutPrefix(rest, "=")
		assigned = assigned && value != ""
		at := slices.IndexFunc(p.options, func(o *option) bool { return o.short == letter })
		switch {
		case at < 0:
			p.unknown("-"+letter, rest != "")
		case assigned:
			p.take(p.options[at], value, true)
		case p.options[at].bare == "":
			p.take(p.options[at], rest, rest != "")
		default:
			p.take(p.options[at], "", false)
			letters = rest
			continue
		}
		return
	}
}

func (p *parser) take(o *option, value string, attached bool) {
	// Helm 4's --color takes a word, and helm-diff's does not.
	colorWord := o.name == "color" && len(p.rest) > 0 && slices.Contains([]string{"always", "auto", "never"}, p.rest[0])
	switch {
	case attached:
	case o.bare != "" && !colorWord:
		value = o.bare
	case len(p.rest) == 0:
		p.fail(exit.Usage.Errorf("--%s needs a value", o.name))
		return
	default:
		value = p.next()
	}
	p.line.settings = append(p.line.settings, setting{o, value})
}

func (p *parser) unknown(flag string, hasValue bool) {
	if p.skipUnknown {
		if !hasValue && len(p.rest) > 0 && !strings.HasPrefix(p.rest[0], "-") {
			p.next()
		}
		return
	}
	// A quoted "--set a=b" arrives as one word, whose rest may be a secret.
	flag, _, _ = strings.Cut(flag, " ")
	failure := exit.Usage.Errorf("unknown flag %s", flag).Try("add --help to see the flags")
	names := make([]string, len(p.options))
	for i, o := range p.options {
		names[i] = "--" + o.name
	}
	if similar := closest(flag, names); similar != "" {
		failure = failure.Try("did you mean %s?", similar)
	}
	p.fail(failure)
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

// canonical spells the command line for urfave/cli.
func (l commandLine) canonical() []string {
	var args []string
	for _, s := range l.settings {
		args = append(args, "--"+s.option.name+"="+s.value)
	}
	return append(append(args, "--"), l.positionals...)
}
