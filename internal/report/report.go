// Package report writes results in every output format. It accepts only
// masked text. Stdout gets the format and nothing else, except the reason for
// a verdict that no object explains; notes and the summary go to stderr.
//
// It may import exit, helm, kube, plan/diff, plan/notes and support.
package report

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/mgutz/ansi"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
)

// Formats are the values of --output.
var Formats = []string{"diff", "simple", "template", "json", "structured", "dyff", "markdown"}

// Options are the output flags.
type Options struct {
	Format string
	// Context is the number of lines around a change; negative means all.
	Context       int
	Color         bool
	SuppressKinds []string
	SuppressLines []string
	TemplateFile  string
	// MaxLength bounds the markdown format.
	MaxLength int
}

// Printer writes results with options that are known to be valid.
type Printer struct {
	Options
	suppress []*regexp.Regexp
	template *template.Template
}

// New checks the options, so that a mistake fails before any work is done,
// whether or not there are changes.
func New(options Options) (*Printer, error) {
	p := &Printer{Options: options}
	if !slices.Contains(Formats, p.Format) {
		return nil, exit.Usage.Errorf("unknown output format %q", p.Format).Try("use one of %s", strings.Join(Formats, ", "))
	}
	if p.MaxLength < minMarkdownLength {
		return nil, exit.Usage.Errorf("--max-length is %d", p.MaxLength).Try("allow at least %d characters", minMarkdownLength)
	}
	for _, expression := range p.SuppressLines {
		compiled, err := regexp.Compile(expression)
		if err != nil {
			return nil, exit.Usage.Errorf("--suppress-output-line-regex: %w", err).Try("use Go's syntax for regular expressions")
		}
		p.suppress = append(p.suppress, compiled)
	}
	var err error
	if p.Format == "template" && p.TemplateFile != "" {
		p.template, err = parseTemplate(p.TemplateFile)
	}
	return p, err
}

// emptied is helm-diff's type for a change that --suppress-output-line-regex hid.
const emptied diff.Type = "MODIFY_SUPPRESSED"

// entry is a change after suppression.
type entry struct {
	Change
	release    string
	suppressed bool
}

func (p *Printer) entries(results []Result) []entry {
	var entries []entry
	for _, result := range results {
		for _, change := range result.Changes {
			e := entry{Change: change, release: result.Release.String()}
			e.suppressed = change.Type != diff.Ownership && slices.Contains(p.SuppressKinds, change.Kind)
			if len(p.suppress) > 0 {
				e.Lines = slices.DeleteFunc(slices.Clone(e.Lines), p.suppresses)
				if !slices.ContainsFunc(e.Lines, func(l Line) bool { return l.Op != diff.Same }) {
					e.Lines = nil
					if e.Type == diff.Modified {
						e.Type = emptied
					}
				}
			}
			entries = append(entries, e)
		}
	}
	return entries
}

func (p *Printer) suppresses(l Line) bool { return p.hides(l.String()) }

func (p *Printer) hides(line string) bool {
	return slices.ContainsFunc(p.suppress, func(r *regexp.Regexp) bool { return r.MatchString(line) })
}

// Print writes the results. Nothing is written unless all of it could be
// formatted, and a failed write is an error.
func (p *Printer) Print(stdout, stderr io.Writer, results []Result) error {
	ansi.DisableColors(!p.Color)
	var out bytes.Buffer
	entries := p.entries(results)
	prose := slices.Contains([]string{"diff", "simple", "dyff"}, p.Format)
	for _, note := range notesOf(results) {
		// helmfile shows only stdout.
		if prose && note.Kind == notes.Retry {
			fmt.Fprintln(&out, ansi.Color(note.Text, "yellow"))
		}
	}
	var err error
	switch p.Format {
	case "diff":
		p.writeDiff(&out, entries)
	case "simple":
		writeSimple(&out, entries)
	case "dyff":
		p.writeDyff(&out, entries)
	case "json", "template":
		err = p.writeList(&out, entries)
	case "structured":
		err = p.writeStructured(&out, entries)
	case "markdown":
		p.writeMarkdown(&out, results, entries)
	}
	if err != nil {
		return err
	}
	if err := Write(stdout, out.Bytes()); err != nil {
		return err
	}
	for _, note := range notesOf(results) {
		if p.Format != "markdown" && (!prose || note.Kind != notes.Retry) {
			fmt.Fprintln(stderr, "Note: "+note.Text)
		}
	}
	for _, result := range results {
		if result.Changed {
			fmt.Fprintf(stderr, "Release %s: %s.\n", result.Release.Name, Summary(result))
		}
	}
	return nil
}

// Write fails unless all of data reaches stdout.
func Write(stdout io.Writer, data []byte) error {
	// An empty write is made too, since it tells a full disk.
	if _, err := stdout.Write(data); err != nil {
		return exit.Internal.Errorf("cannot write the output: %w", err).Try("check the disk or the program that reads it")
	}
	return nil
}

func notesOf(results []Result) []Note {
	var notes []Note
	for _, result := range results {
		for _, note := range result.Notes {
			if len(results) == 1 || !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// Counts says how many objects have each type of change.
type Counts struct {
	Added     int `json:"added"`
	Changed   int `json:"changed"`
	Removed   int `json:"removed"`
	Kept      int `json:"kept"`
	Ownership int `json:"ownership"`
	Drifted   int `json:"drifted"`
}

func count(results ...Result) Counts {
	by := map[diff.Type]int{}
	for _, result := range results {
		for _, change := range result.Changes {
			by[change.Type]++
		}
	}
	return Counts{by[diff.Added], by[diff.Modified], by[diff.Removed], by[diff.Kept], by[diff.Ownership], by[diff.Drifted]}
}

// Summary is one line on the results.
func Summary(results ...Result) string {
	c := count(results...)
	var parts []string
	for _, part := range []struct {
		n    int
		what string
	}{{c.Added, "added"}, {c.Changed, "changed"}, {c.Removed, "removed"}, {c.Kept, "left behind"}, {c.Ownership, "adopted"}, {c.Drifted, "drifted"}} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.n, part.what))
		}
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", ")
	case Changed(results):
		return "to be deployed, though no object changes"
	default:
		return "no changes"
	}
}

// Changed is the verdict over all results.
func Changed(results []Result) bool {
	return slices.ContainsFunc(results, func(result Result) bool { return result.Changed })
}
