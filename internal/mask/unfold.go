package mask

import (
	"regexp"
	"strings"
)

var opensBlock = regexp.MustCompile(`(?:^|[:-] +)[|>][-+\d]*\s*(?:#.*)?$`)

// blockIndents returns, for each line that is inside a block scalar, the
// indentation of that block.
func blockIndents(lines []string) map[int]string {
	indents := map[int]string{}
	opener, block := "", ""
	for i, text := range lines {
		if opener != "" && continues(opener, text) {
			if block == "" {
				block = indent(text)
			}
			indents[i] = block
		} else if opener, block = "", ""; strings.ContainsAny(text, "|>") && opensBlock.MatchString(text) {
			opener = text
		}
	}
	return indents
}

// unfold puts each folded scalar on one line. Where YAML writers fold depends
// on a secret's length, so the lines of two renders would not correspond.
func unfold(lines []string) []string {
	blocks := blockIndents(lines)
	out := make([]string, 0, len(lines))
	for i, text := range lines {
		_, inBlock := blocks[i]
		last, rest := len(out)-1, strings.TrimLeft(text, " ")
		if inBlock || last < 0 || rest == "" || len(indent(text)) <= len(indent(out[last])) || !isFolded(out[last], text) {
			out = append(out, text)
		} else if start, escaped := strings.CutSuffix(out[last], `\`); escaped && strings.Contains(start, `"`) && !strings.HasSuffix(start, `\`) {
			out[last] = start + rest
		} else {
			out[last] += " " + rest
		}
	}
	return out
}

// isFolded reports whether next goes on with a scalar that first has started.
func isFolded(first, next string) bool {
	start, key := head(first)
	value := strings.TrimSpace(first[len(start):])
	isEntry := key != "" && strings.Contains(start, ":") || key == "" && strings.Contains(start, "-") && !strings.Contains(value, ": ")
	if !isEntry || value == "" || strings.ContainsAny(value[:1], "#&!{[|>") || strings.HasSuffix(value, ":") || !continues(first, next) {
		return false
	}
	quote := value[:1]
	inQuotes := strings.ContainsAny(quote, `"'`) && (len(value) == 1 || !strings.HasSuffix(value, quote) || strings.HasSuffix(value, `\"`))
	return inQuotes || !strings.HasPrefix(strings.TrimSpace(next), "#")
}
