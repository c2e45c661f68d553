package outline

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"helm-secrets-diff/internal/mask/layout"
	"helm-secrets-diff/internal/mask/probe"
	"helm-secrets-diff/internal/report"
)

// Block scalars, comments and error messages have no structure but their
// lines, which are called rows here.

// Rows returns the outline of a text from its two stand-in renders.
func Rows(standIns *probe.StandIns, first, second []string) []Pattern {
	return builder{standIns}.rows(first, second, first)
}

func (b builder) rows(x, y, again []string) []Pattern {
	if len(x) == 0 {
		return nil
	}
	repeated := make(map[string]bool, len(again))
	for _, row := range again {
		repeated[row] = true
	}
	var rows []Pattern
	add := func(row Pattern, sample string) {
		if !repeated[sample] {
			row = random(Label(Prefix(row)), "")
		}
		// How many lines a derived block takes says how long a secret is.
		if last := len(rows) - 1; last < 0 || !isAllHole(row) || !isAllHole(rows[last]) {
			rows = append(rows, row)
		}
	}
	abstract := func(family int, rows []string) []string {
		out := make([]string, len(rows))
		for i, row := range rows {
			out[i] = b.Abstract(family, row)
		}
		return out
	}
	differs := !slices.Equal(x, y)
	align(abstract(0, x), abstract(1, y), func(i, j int) {
		if b.Shaped && differs && !strings.ContainsFunc(x[i], unicode.IsLetter) {
			add(Pattern{{Origin: report.Derived}}, x[i]) // It may be a secret's punctuation.
		} else {
			add(b.merge(x[i], y[j]), x[i])
		}
	}, func(i0, i1, j0, j1 int) {
		xs, ys := x[i0:i1], y[j0:j1]
		for len(xs) > 0 && len(ys) > 0 {
			sample, first, second := xs[0], xs[0], ys[0]
			xs, ys = xs[1:], ys[1:]
			if len(xs) != len(ys) {
				// One stand-in may have been folded over more lines than the other.
				first, xs = unfolded(first, xs)
				second, ys = unfolded(second, ys)
			}
			add(b.merge(first, second), sample)
		}
		if len(xs) > 0 {
			add(Pattern{{Text: layout.Indent(xs[0])}, {Origin: report.Derived}}, xs[0])
		}
	})
	return rows
}

func isAllHole(row Pattern) bool {
	return row.Has(report.Derived, report.Random) && !slices.ContainsFunc(row, func(s report.Span) bool { return strings.TrimSpace(s.Text) != "" })
}

func unfolded(first string, rest []string) (string, []string) {
	depth := len(first) - len(strings.TrimLeft(first, " -"))
	for ; len(rest) > 0 && len(layout.Indent(rest[0])) > depth; rest = rest[1:] {
		first += " " + strings.TrimSpace(rest[0])
	}
	return first, rest
}

// A Run is some of a text's real rows.
type Run struct {
	From, To int
	// Pattern accounts for the rows. It is nil for a single row that nothing does.
	Pattern Pattern
}

// Match divides real into runs. A value of many lines fills one hole, which
// hides its length. secrets are those that real was rendered with.
func Match(rows []Pattern, real []string, secrets map[string]string) []Run {
	texts := make([]string, len(rows))
	for j, row := range rows {
		texts[j] = "\x00" + strconv.Itoa(j)
		if row.IsPublic() {
			texts[j] = row.String()
		}
	}
	var runs []Run
	align(real, texts, func(i, j int) { runs = append(runs, Run{i, i + 1, rows[j]}) }, func(i0, i1, j0, j1 int) {
		holes := slices.DeleteFunc(slices.Clone(rows[j0:j1]), Pattern.IsPublic)
		for k, hole := range holes {
			skipped, taken := extent(hole, holes[k+1:], real[i0:i1], secrets)
			if taken == 0 {
				continue
			}
			for range skipped {
				runs, i0 = append(runs, Run{From: i0, To: i0 + 1}), i0+1
			}
			runs, i0 = append(runs, Run{i0, i0 + taken, hole}), i0+taken
		}
		for ; i0 < i1; i0++ {
			runs = append(runs, Run{From: i0, To: i0 + 1})
		}
	})
	return runs
}

// lookAhead bounds searches that would otherwise be quadratic.
const lookAhead = 200

// Starts reports whether row can be the first of what fills a hole.
func Starts(hole Pattern, row string) bool {
	prefix, text := unquoted(Prefix(hole)), unquoted(row)
	// The row may have been folded within the prefix, or just after its label.
	return strings.HasPrefix(text, prefix) || strings.HasPrefix(prefix, text) && len(text) >= max(1, len(unquoted(Label(Prefix(hole)))))
}

// extent finds the rows that fill a hole, leaving some for the later ones.
func extent(hole Pattern, later []Pattern, real []string, secrets map[string]string) (skipped, taken int) {
	skipped = slices.IndexFunc(real[:min(len(real), lookAhead)], func(row string) bool { return Starts(hole, row) })
	if skipped < 0 {
		return 0, 0
	}
	real = real[skipped:]
	whole := Filled(hole, secrets)
	for _, n := range []int{strings.Count(whole, "\n") + 1, strings.Count(strings.TrimRight(whole, "\n"), "\n") + 1} {
		if n <= len(real) && Spells(hole, strings.Join(real[:n], "\n"), secrets) {
			return skipped, n
		}
	}
	longest := max(1, len(real)-len(later))
	if len(later) > 0 && unquoted(Prefix(later[0])) != "" {
		if next := slices.IndexFunc(real[1:longest], func(row string) bool { return Starts(later[0], row) }); next >= 0 {
			longest = next + 1
		}
	}
	for taken = longest; taken > 0; taken-- {
		if Fits(hole, strings.Join(real[:taken], "\n")) {
			return skipped, taken
		}
		if longest-taken > lookAhead {
			taken = min(taken, 2)
		}
	}
	return 0, 0
}
