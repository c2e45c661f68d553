package layout

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// The parser says where each node starts, but not where it ends. So a field
// has the lines up to the next one, less the comments that precede that.

// assign gives each line to its field. It fails if two fields share a line.
func (f *Field) assign(lines []string) bool {
	var fields []*Field
	for field := range f.All {
		if field.line > 0 {
			fields = append(fields, field)
		}
	}
	end := &Field{Key: endKey, line: len(lines) + 1}
	fields = append(fields, end)
	taken := 0
	for i, field := range fields {
		field.Above = lines[taken : field.line-1]
		if field == end {
			break
		}
		next := fields[i+1].line
		if next <= field.line || next > end.line || !field.take(lines[field.line-1:next-1]) {
			return false
		}
		taken = field.line - 1 + len(field.Lines) + len(field.Block)
	}
	f.Fields = append(f.Fields, end)
	return true
}

// take keeps those of lines that spell the field.
func (f *Field) take(lines []string) bool {
	column := min(len(f.Lead), len(lines[0]))
	f.Lead, f.Text = lines[0][:column], lines[0][column:]
	if strings.Trim(f.Lead, " -?:\t") != "" {
		return false
	}
	header := f.cutHead(lines)
	for least := header - 1 + f.quotedLines(lines[header-1:]); len(lines) > least && !f.reaches(lines[len(lines)-1]); {
		lines = lines[:len(lines)-1]
	}
	f.Lines = lines
	isFlow := f.node.Style&yaml.FlowStyle != 0
	if len(lines) > header && (isFlow || f.isBlockScalar()) {
		f.Lines, f.Block = lines[:header], lines[header:]
	}
	for _, line := range f.Lines[header:] {
		f.Text = unfold(f.Text, line, f.node.Style)
	}
	if len(f.Lines) > 1 && f.Head != "" {
		f.Head = strings.TrimRight(f.Head, " \r") + " "
	}
	if isFlow {
		f.Value = strings.Join(append([]string{f.Text}, f.Block...), "\n")
	}
	return true
}

func (f *Field) isBlockScalar() bool { return f.node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// cutHead moves the key out of Text, and returns how many lines it takes up to
// its colon. However a key is spelled, that takes at least as many bytes as it has.
func (f *Field) cutHead(lines []string) int {
	if lead, isExplicit := strings.CutSuffix(f.Lead, "? "); isExplicit {
		// A very long key stands alone, after a question mark.
		f.Lead, f.Head, f.Text = lead, f.Text, ""
		for i, line := range lines[1:] {
			if text, isValue := strings.CutPrefix(strings.TrimLeft(line, " "), ":"); isValue {
				f.Head, f.Text = f.Head+": ", strings.TrimLeft(text, " ")
				return i + 2
			}
			f.Head += " " + strings.TrimSpace(line)
		}
		f.Head += ":"
		return len(lines)
	}
	for at := len(f.Key); f.Key != "" && at < len(f.Text); at++ {
		rest := strings.TrimLeft(f.Text[at+1:], " \t")
		if f.Text[at] == ':' && (len(rest) < len(f.Text[at+1:]) || strings.TrimSpace(rest) == "") {
			f.Head, f.Text = strings.TrimSuffix(f.Text, rest), rest
			break
		}
	}
	return 1
}

// reaches reports whether the field's value goes on as far as line.
func (f *Field) reaches(line string) bool {
	text := strings.TrimSpace(line)
	switch {
	case text == "":
		return false
	case text[0] != '#' && strings.Trim(text, "- ") != "":
		return true
	case f.isBlockScalar() && f.Key == "":
		return len(Indent(line)) > strings.LastIndexByte(f.Lead, '-')
	case f.isBlockScalar():
		return len(Indent(line)) > len(f.Lead)
	}
	return false
}

// quotedLines counts the lines up to a closing quote, since those within may
// look like comments. It is 1 for a value that is not quoted.
func (f *Field) quotedLines(lines []string) int {
	quote := byte('"')
	if f.node.Style&yaml.SingleQuotedStyle != 0 {
		quote = '\''
	} else if f.node.Style&yaml.DoubleQuotedStyle == 0 {
		return 1
	}
	text := strings.Join(append([]string{f.Text}, lines[1:]...), "\n")
	for at := strings.IndexByte(text, quote) + 1; at < len(text); at++ {
		switch {
		case quote == '"' && text[at] == '\\', quote == '\'' && strings.HasPrefix(text[at:], "''"):
			at++
		case text[at] == quote:
			return 1 + strings.Count(text[:at], "\n")
		}
	}
	return 1
}

// unfold joins a folded scalar's next line to it. Where writers fold depends on
// a secret's length, so the lines of two renders would not correspond.
func unfold(text, next string, style yaml.Style) string {
	text, next = strings.TrimRight(text, "\r"), strings.TrimLeft(next, " \t")
	backslashes := len(text) - len(strings.TrimRight(text, `\`))
	switch {
	case style&yaml.DoubleQuotedStyle != 0 && backslashes%2 == 1:
		return text[:len(text)-1] + next
	case text == "":
		return next
	default:
		return text + " " + next
	}
}

// Indent returns the spaces that a line starts with.
func Indent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " "))] }

// Dedent returns the indentation that lines share, and the lines without it.
func Dedent(lines []string) (indent string, rows []string) {
	found := false
	for _, line := range lines {
		if strings.TrimSpace(line) != "" && (!found || len(Indent(line)) < len(indent)) {
			indent, found = Indent(line), true
		}
	}
	for _, line := range lines {
		rows = append(rows, strings.TrimPrefix(line, indent))
	}
	return indent, rows
}
