package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"helm-secrets-diff/internal/exit"
)

const helmSecretsHelp = `helm secrets, provided by secrets-diff.

Usage:
  helm secrets decrypt|encrypt [-i] FILE
  helm secrets edit FILE
  helm secrets HELM-ARGUMENTS...

Examples:
  helm secrets upgrade --install app ./chart -f secrets.yaml
  helm secrets diff upgrade app ./chart -f secrets.yaml --detailed-exitcode
`

func (a *app) synopsis(c command) string {
	synopsis := strings.TrimSpace(fmt.Sprintf("helm %s %s %s", a.role, c.name, c.arguments))
	if c.groups != nil {
		synopsis += " [flags]"
	}
	return synopsis
}

func (a *app) runHelp(_ context.Context, args []string) error {
	if len(args) == 1 && args[0] == "exit-codes" {
		return a.print("%s", exit.Table())
	}
	if len(args) == 1 {
		c, found := a.command(args[0])
		if !found {
			return exit.Usage.Errorf("there is no help on %q", args[0])
		}
		return a.printHelp(c)
	}
	var b strings.Builder
	b.WriteString("Preview Helm changes with SOPS-encrypted values, without showing a secret.\n\nCommands:\n")
	for _, c := range a.table {
		fmt.Fprintf(&b, "  %-10s %s\n", c.name, c.summary)
	}
	fmt.Fprintf(&b, "\nExamples:\n  helm %[1]s %s\n  helm %[1]s help upgrade\n  helm %[1]s help exit-codes\n", a.role, a.table[0].examples[0])
	return a.print("%s", b.String())
}

// spelling is how a flag is written, with its argument.
func (o *option) spelling() string {
	spelling := "--" + o.name
	if o.short != "" {
		spelling = "-" + o.short + ", " + spelling
	}
	switch {
	case o.argument == "":
		return spelling
	case o.bare != "":
		return spelling + "[=" + strings.Join(o.choices[:3], "|") + "]"
	default:
		return spelling + " " + o.argument
	}
}

// split returns the flags that do something, and the names of the others.
func (g group) split() (described []*option, inert []string) {
	for _, o := range g.options {
		if o.usage == "" {
			inert = append(inert, "--"+o.name)
		} else {
			described = append(described, o)
		}
	}
	return described, inert
}

func (a *app) printHelp(c command) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s.\n\nUsage:\n  %s\n\nExamples:\n", c.summary, a.synopsis(c))
	for _, example := range c.examples {
		fmt.Fprintf(&b, "  helm %s %s\n", a.role, example)
	}
	for _, g := range c.groups {
		if g.title == a.helmFlags().title {
			b.WriteString("\nHelm's global flags, such as --namespace and --kube-context, work as in Helm.\n")
			continue
		}
		fmt.Fprintf(&b, "\n%s:\n", g.title)
		described, inert := g.split()
		for _, o := range described {
			usage := o.usage
			if o.variable != "" {
				usage += " [$" + o.variable + "]"
			}
			fmt.Fprintf(&b, "  %-34s %s\n", o.spelling(), usage)
		}
		for names := range slices.Chunk(inert, 6) {
			fmt.Fprintf(&b, "  %s\n", strings.Join(names, " "))
		}
	}
	return a.print("%s", b.String())
}
