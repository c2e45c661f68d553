package report

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"regexp"
	"slices"
	"strings"

	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/support/sanitize"
)

const (
	minMarkdownLength = 1000
	markdownContext   = 3
	// footerRoom is kept for saying what was left out.
	footerRoom = 300
)

// Text from a chart or a cluster appears only inside code, where nothing is
// a tag, a link or a mention, and always goes through sanitize.Inert.

var backticks = regexp.MustCompile("`+")

// delimiter returns a run of backticks longer than any in content.
func delimiter(content string, atLeast int) string {
	for _, run := range backticks.FindAllString(content, -1) {
		atLeast = max(atLeast, len(run)+1)
	}
	return strings.Repeat("`", atLeast)
}

// A bar ends a table's cell even inside code.
var inlineEscaper = strings.NewReplacer("\n", `\n`, "|", `\u007c`)

func inlineCode(content string) string {
	content = inlineEscaper.Replace(sanitize.Inert(content))
	if strings.TrimSpace(content) == "" {
		return ""
	}
	if ticks := delimiter(content, 1); len(ticks) > 1 {
		return ticks + " " + content + " " + ticks
	}
	return "`" + content + "`"
}

// writeMarkdown counts bytes, which are never fewer than characters.
func (p *Printer) writeMarkdown(out *bytes.Buffer, results []Result, entries []entry) {
	room := p.MaxLength - footerRoom
	// add writes the pieces that fit below limit, and counts the others.
	add := func(limit int, pieces []string) (omitted int) {
		for i, piece := range pieces {
			if out.Len()+len(piece) > limit {
				return len(pieces) - i
			}
			out.WriteString(piece)
		}
		return 0
	}
	title := fmt.Sprintf("%d releases", len(results))
	if len(results) == 1 {
		title = "Release " + inlineCode(results[0].Release.String())
	}
	fmt.Fprintf(out, "### %s: %s\n", title, Summary(results...))

	var rows, notes []string
	for _, e := range entries {
		rows = append(rows, fmt.Sprintf("| %s | %s | %s | %s |\n",
			styles[e.Type].word, inlineCode(e.Kind), inlineCode(e.Namespace), inlineCode(e.Name)))
	}
	if len(rows) > 0 {
		out.WriteString("\n| Change | Kind | Namespace | Name |\n|-|-|-|-|\n")
	}
	omittedRows := add(max(room/3, out.Len()), rows)
	for _, note := range notesOf(results) {
		notes = append(notes, fmt.Sprintf("- **%s**: %s\n", note.Kind, inlineCode(note.Text)))
	}
	if len(notes) > 0 {
		out.WriteString("\n")
	}
	omittedNotes := add(room*2/3, notes)

	omittedDiffs, shortened := p.writeFolds(out, entries, room)
	var omissions []string
	for _, omission := range []struct {
		n    int
		what string
	}{{omittedRows, "%d table row(s)"}, {omittedNotes, "%d note(s)"}, {omittedDiffs, "%d diff(s)"}, {shortened, "the end of %d diff(s)"}} {
		if omission.n > 0 {
			omissions = append(omissions, fmt.Sprintf(omission.what, omission.n))
		}
	}
	if len(omissions) > 0 {
		fmt.Fprintf(out, "\n**Left out to stay under %d characters:** %s. `--output diff` shows everything.\n", p.MaxLength, strings.Join(omissions, ", "))
	}
}

// writeFolds gives each diff an equal share of the room, and what the small
// ones leave to the large ones, so that one huge object cannot crowd out the rest.
func (p *Printer) writeFolds(out *bytes.Buffer, entries []entry, room int) (omitted, shortened int) {
	const smallestFold = 500
	var folds []fold
	for _, e := range entries {
		if len(e.Lines) > 0 {
			folds = append(folds, p.fold(e))
		}
	}
	sizes := make([]int, len(folds))
	for i, f := range folds {
		sizes[i] = len(f.within(math.MaxInt))
	}
	share := max(fairShare(sizes, room-out.Len()), smallestFold)
	for i, f := range folds {
		switch written := f.within(min(share, room-out.Len())); {
		case written == "":
			omitted++
		case len(written) < sizes[i] || sizes[i] > share:
			shortened++
			fallthrough
		default:
			out.WriteString(written)
		}
	}
	return omitted, shortened
}

func fairShare(sizes []int, room int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return math.MaxInt
}

type fold struct {
	summary string
	lines   []string
}

func (p *Printer) fold(e entry) fold {
	heading := html.EscapeString(inlineEscaper.Replace(sanitize.Inert(e.Heading)))
	f := fold{summary: "<code>" + heading + "</code> " + styles[e.Type].word}
	add := func(line string) { f.lines = append(f.lines, sanitize.Inert(strings.TrimSuffix(line, "\r"))+"\n") }
	for _, field := range e.Fields {
		add("# " + e.describe(field))
	}
	if e.suppressed {
		add("# changes suppressed")
		return f
	}
	context := p.Context
	if context < 0 {
		context = markdownContext
	}
	eachInContext(e.Lines, context, func(l *Line) {
		switch {
		case l == nil:
			add("...")
		case l.Op == diff.Remove && !e.OldExists, l.Op == diff.Add && !e.NewExists:
			// The empty line that stands for a missing side.
		default:
			add(string(l.Op) + " " + l.String())
		}
	})
	return f
}

// within returns the fold in at most size bytes, or nothing if no line fits.
func (f fold) within(size int) string {
	const cut = "... (shortened)\n"
	body := strings.Join(f.lines, "")
	fence := delimiter(body, 3)
	start := "\n<details><summary>" + f.summary + "</summary>\n\n" + fence + "diff\n"
	end := fence + "\n\n</details>\n"
	size -= len(start) + len(end)
	if len(body) > size {
		kept := strings.LastIndexByte(body[:max(size-len(cut), 0)], '\n') + 1
		if kept == 0 {
			return ""
		}
		body = body[:kept] + cut
	}
	return start + body + end
}
