package outline

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"helm-secrets-diff/internal/mask/layout"
	"helm-secrets-diff/internal/plan/diff"
)

// identifying returns the field that tells a list's item from the others: its
// name, its first entry, or the item itself.
func identifying(item *layout.Field) *layout.Field {
	for len(item.Fields) > 0 {
		item = cmp.Or(item.Get("name"), item.Fields[0])
	}
	return item
}

// markOf is what a field is known by among its siblings.
func markOf(f *layout.Field, inList bool) string {
	if !inList {
		return f.Key
	}
	f = identifying(f)
	return f.Key + "\x00" + strings.ReplaceAll(f.Value, "\n", " ")
}

// pair returns, for each of a, its place in b or -1. Equal marks pair, in order
// if ordered is set. The others pair by position, where may allows it.
func pair(a, b []string, ordered bool, may func(i, j int) bool) []int {
	places := slices.Repeat([]int{-1}, len(a))
	byPosition := func(is, js []int) {
		for _, i := range is {
			// Looking further would be quadratic where every mark differs.
			const ahead = 8
			if k := slices.IndexFunc(js[:min(len(js), ahead)], func(j int) bool { return may(i, j) }); k >= 0 {
				places[i], js = js[k], js[k+1:]
			}
		}
	}
	if ordered {
		align(a, b, func(i, j int) { places[i] = j }, func(i0, i1, j0, j1 int) { byPosition(span(i0, i1), span(j0, j1)) })
		return places
	}
	waiting := map[string][]int{}
	for j, mark := range b {
		waiting[mark] = append(waiting[mark], j)
	}
	var left []int
	taken := make([]bool, len(b))
	for i, mark := range a {
		if js := waiting[mark]; len(js) > 0 {
			places[i], taken[js[0]], waiting[mark] = js[0], true, js[1:]
		} else {
			left = append(left, i)
		}
	}
	byPosition(left, slices.DeleteFunc(span(0, len(b)), func(j int) bool { return taken[j] }))
	return places
}

func span(from, to int) []int {
	numbers := make([]int, to-from)
	for i := range numbers {
		numbers[i] = from + i
	}
	return numbers
}

// align calls same for each common line, and differ for each run between them.
func align(a, b []string, same func(i, j int), differ func(i0, i1, j0, j1 int)) {
	i, j, i0, j0 := 0, 0, 0, 0
	flush := func() {
		if i > i0 || j > j0 {
			differ(i0, i, j0, j)
		}
	}
	for _, op := range diff.Align(a, b) {
		switch op {
		case diff.Remove:
			i++
		case diff.Add:
			j++
		case diff.Same:
			flush()
			same(i, j)
			i, j = i+1, j+1
			i0, j0 = i, j
		}
	}
	flush()
}

// Counterparts returns, for each of real's fields, the one of f that stands in
// its place, or nil. f may be nil. secrets are those that real was rendered with.
func (f *Field) Counterparts(real *layout.Field, secrets map[string]string) []*Field {
	found := make([]*Field, len(real.Fields))
	if f == nil || f.Sample.IsList != real.IsList {
		return found
	}
	marks, own := make([]string, len(real.Fields)), make([]string, len(f.Fields))
	for i, child := range real.Fields {
		marks[i] = markOf(child, real.IsList)
	}
	for j, child := range f.Fields {
		own[j] = markOf(child.Sample, real.IsList)
		switch {
		case !real.IsList && !child.Head.IsPublic():
			own[j] = strings.Trim(Filled(child.Head, secrets), `"': `)
		case real.IsList && child.identifying().HasHoles():
			// A secret may equal a plain item, and must not take its place.
			own[j] = "\x01" + strconv.Itoa(j)
		}
	}
	may := func(i, j int) bool {
		if !real.IsList {
			return !f.Fields[j].Head.IsPublic() && Fits(f.Fields[j].Head, real.Fields[i].Head)
		}
		mine, theirs := f.Fields[j].identifying(), identifying(real.Fields[i])
		if mine.HasHoles() {
			return !mine.Text.IsPublic() && Fits(mine.Text, theirs.Value) || mine.Block != nil || len(f.Fields) == len(real.Fields)
		}
		// An item of another name is another item, and so is another scalar.
		return mine.Sample.Key != "name" && mine.Sample.Key != ""
	}
	for i, j := range pair(marks, own, real.IsList, may) {
		if j >= 0 {
			found[i] = f.Fields[j]
		}
	}
	return found
}

func (f *Field) identifying() *Field {
	wanted := identifying(f.Sample)
	for f.Sample != wanted && len(f.Fields) > 0 {
		at := slices.IndexFunc(f.Fields, func(child *Field) bool { return child.Sample.Key == "name" })
		f = f.Fields[max(at, 0)]
	}
	return f
}
