package diff

import (
	"slices"
	"sort"
	"strings"

	"github.com/aryann/difflib"
	"github.com/databus23/helm-diff/v3/diff"
	helmdiff "github.com/databus23/helm-diff/v3/manifest"
)

// Op is what happens to a line.
type Op byte

// The operations, as a diff marks them.
const (
	Same   Op = ' '
	Remove Op = '-'
	Add    Op = '+'
)

// The library's table takes eight bytes for each pair of lines in the changed
// span. Up to exactCells it gets the whole object, so that its output is kept
// to the byte; beyond that, the object is cut into gaps.
const (
	exactCells = 2000 * 2000
	gapCells   = 64 * 64
	window     = 256
)

// Lines returns the edits that turn a into b, as helm-diff shows them. No
// line may contain a newline.
func Lines(a, b []string) []Op {
	if head, tail := commonEnds(a, b); (len(a)-head-tail)*(len(b)-head-tail) <= exactCells {
		return library(a, b)
	}
	return Align(a, b)
}

// Align is a faster Lines, whose edits may be placed differently.
func Align(a, b []string) []Op {
	head, tail := commonEnds(a, b)
	ops := slices.Repeat([]Op{Same}, head)
	a, b = a[head:len(a)-tail], b[head:len(b)-tail]
	if len(a)*len(b) <= gapCells {
		ops = append(ops, library(a, b)...)
	} else if anchors := uniqueAnchors(a, b); len(anchors) == 0 {
		ops = append(ops, inWindows(a, b)...)
	} else {
		i, j := 0, 0
		for _, anchor := range anchors {
			ops = append(append(ops, Align(a[i:anchor.a], b[j:anchor.b])...), Same)
			i, j = anchor.a+1, anchor.b+1
		}
		ops = append(ops, Align(a[i:], b[j:])...)
	}
	return append(ops, slices.Repeat([]Op{Same}, tail)...)
}

func commonEnds(a, b []string) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

func library(a, b []string) []Op {
	if len(a) == 0 || len(b) == 0 {
		return slices.Concat(slices.Repeat([]Op{Remove}, len(a)), slices.Repeat([]Op{Add}, len(b)))
	}
	index := func(lines []string) map[string]*helmdiff.MappingResult {
		return map[string]*helmdiff.MappingResult{"": {Content: strings.Join(lines, "\n")}}
	}
	// It fails only on a regular expression, and is given none.
	report, _ := diff.ManifestReport(index(a), index(b), &diff.Options{ShowSecrets: true})
	if len(report.Entries) == 0 {
		return slices.Repeat([]Op{Same}, len(a))
	}
	ops := make([]Op, len(report.Entries[0].Diffs))
	for i, record := range report.Entries[0].Diffs {
		switch record.Delta {
		case difflib.LeftOnly:
			ops[i] = Remove
		case difflib.RightOnly:
			ops[i] = Add
		case difflib.Common:
			ops[i] = Same
		}
	}
	return ops
}

type anchor struct{ a, b int }

// uniqueAnchors returns the longest ordered run of lines that occur exactly
// once on each side.
func uniqueAnchors(a, b []string) []anchor {
	type seen struct{ inA, inB, at int }
	lines := make(map[string]seen, len(a))
	for _, line := range a {
		lines[line] = seen{inA: lines[line].inA + 1}
	}
	for j, line := range b {
		if s, ok := lines[line]; ok {
			lines[line] = seen{s.inA, s.inB + 1, j}
		}
	}
	var candidates []anchor
	var before, ends []int
	for i, line := range a {
		s := lines[line]
		if s.inA != 1 || s.inB != 1 {
			continue
		}
		length := sort.Search(len(ends), func(k int) bool { return candidates[ends[k]].b > s.at })
		before = append(before, -1)
		if length > 0 {
			before[len(candidates)] = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, 0)
		}
		ends[length] = len(candidates)
		candidates = append(candidates, anchor{i, s.at})
	}
	anchors := make([]anchor, len(ends))
	for k, at := len(ends)-1, 0; k >= 0; k-- {
		if k == len(ends)-1 {
			at = ends[k]
		}
		anchors[k], at = candidates[at], before[at]
	}
	return anchors
}

// inWindows handles text with no unique common line. It keeps only the first
// half of each window's edits, which the window's edge cannot have distorted.
func inWindows(a, b []string) []Op {
	var ops []Op
	for len(a) > 0 || len(b) > 0 {
		if len(a) > 0 && len(b) > 0 && a[0] == b[0] {
			ops, a, b = append(ops, Same), a[1:], b[1:]
			continue
		}
		edits := library(a[:min(window, len(a))], b[:min(window, len(b))])
		if (len(a) > window || len(b) > window) && slices.Contains(edits, Same) {
			edits = edits[:max(len(edits)/2, slices.Index(edits, Same))]
		}
		for _, op := range edits {
			if op != Add {
				a = a[1:]
			}
			if op != Remove {
				b = b[1:]
			}
		}
		ops = append(ops, edits...)
	}
	return ops
}
