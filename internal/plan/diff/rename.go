package diff

import (
	"cmp"
	"slices"
)

// candidate is an added object, with its lines as sorted numbers.
type candidate struct {
	change *Change
	lines  []int
}

// findRenames merges each removed object with the most similar added one of
// its kind. It chooses as helm-diff does, but diffs a pair only if counting
// their common lines cannot rule it out.
func findRenames(changes []Change, options Options) []Change {
	slices.SortStableFunc(changes, func(a, b Change) int { return byID(a.Object(), b.Object()) })
	numbers := map[string]int{}
	number := func(text string) []int {
		var lines []int
		for _, line := range options.Split(text) {
			if _, seen := numbers[line]; !seen {
				numbers[line] = len(numbers)
			}
			lines = append(lines, numbers[line])
		}
		slices.Sort(lines)
		return lines
	}
	added := map[string][]candidate{}
	for i, change := range changes {
		if change.Type == Added {
			added[change.New.Kind] = append(added[change.New.Kind], candidate{&changes[i], number(change.New.Text)})
		}
	}
	for i, change := range changes {
		if change.Type != Removed {
			continue
		}
		candidates := added[change.Old.Kind]
		if best := closest(change, number(change.Old.Text), candidates, options); best >= 0 {
			changes[i].Type, changes[i].New = Modified, candidates[best].change.New
			candidates[best].change.New = nil
			added[change.Old.Kind] = slices.Delete(candidates, best, best+1)
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Object() == nil })
}

func closest(removed Change, lines []int, candidates []candidate, options Options) int {
	type bound struct {
		index    int
		fraction float32
	}
	bounds := make([]bound, len(candidates))
	for i, c := range candidates {
		bounds[i] = bound{i, changedFraction(len(lines), len(c.lines), countCommon(lines, c.lines))}
	}
	slices.SortStableFunc(bounds, func(a, b bound) int { return cmp.Compare(a.fraction, b.fraction) })
	best := bound{-1, float32(options.FindRenames)}
	beats := func(b bound) bool {
		return b.fraction < best.fraction || b.fraction == best.fraction && b.index < best.index
	}
	for _, b := range bounds {
		if !beats(b) {
			break
		}
		old, new := options.Split(removed.Old.Text), options.Split(candidates[b.index].change.New.Text)
		common := len(old) + len(new) - len(Lines(old, new))
		b.fraction = changedFraction(len(old), len(new), common)
		if beats(b) {
			best = b
		}
	}
	return best.index
}

func changedFraction(old, new, common int) float32 {
	return float32(old+new-2*common) / float32(old+new-common)
}

func countCommon(a, b []int) int {
	common := 0
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			common, a, b = common+1, a[1:], b[1:]
		}
	}
	return common
}
