package diff

import (
	"regexp"
	"strconv"
	"strings"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/values/keypath"
)

// Rules are the fields that --ignore takes out of a comparison.
type Rules []rule

type rule struct {
	kind, name *regexp.Regexp
	steps      []*regexp.Regexp
}

// ParseRules reads rules of the form KIND[/NAME]:JSON-POINTER. A * matches
// any text within the kind, the name or one step.
func ParseRules(given []string) (Rules, error) {
	glob := func(flags, pattern string) *regexp.Regexp {
		return regexp.MustCompile(flags + "^" + keypath.Glob(strings.ToValidUTF8(pattern, "*")) + "$")
	}
	var rules Rules
	for _, written := range given {
		// A name may hold a colon, but not a slash.
		target, pointer, found := strings.Cut(written, ":/")
		kind, name, named := strings.Cut(target, "/")
		if !found || kind == "" || pointer == "" || named && name == "" {
			return nil, exit.Usage.Errorf("--ignore %q is not KIND[/NAME]:JSON-POINTER", written).
				Try("write, for example, --ignore 'Deployment/web-*:/spec/replicas'")
		}
		if !named {
			name = "*"
		}
		r := rule{kind: glob("(?i)", kind), name: glob("", name)}
		for _, step := range manifest.ParsePointer("/" + pointer) {
			r.steps = append(r.steps, glob("", step))
		}
		rules = append(rules, r)
	}
	return rules, nil
}

// For keeps the rules that apply to an object.
func (rules Rules) For(object *manifest.Object) Rules {
	var applying Rules
	for _, r := range rules {
		if r.kind.MatchString(object.Kind) && r.name.MatchString(object.LiveName) {
			applying = append(applying, r)
			// A Secret's key is the same field in either map.
			for from, to := range map[string]string{"data": "stringData", "stringData": "data"} {
				if object.IsSecret() && r.steps[0].MatchString(from) {
					twin := append([]*regexp.Regexp{regexp.MustCompile("^" + to + "$")}, r.steps[1:]...)
					applying = append(applying, rule{steps: twin})
				}
			}
		}
	}
	return applying
}

// Covers reports whether a field, or one that contains it, is ignored. The
// rules must have come from For.
func (rules Rules) Covers(field manifest.Pointer) bool {
	for _, r := range rules {
		matched := 0
		for matched < min(len(r.steps), len(field)) && r.steps[matched].MatchString(field[matched]) {
			matched++
		}
		if matched == len(r.steps) {
			return true
		}
	}
	return false
}

// strip removes the ignored fields. If either side had one, both are spelled
// anew, so that they can still be compared as text.
func (rules Rules) strip(c Change) (Change, error) {
	applying := rules.For(c.Object())
	if len(applying) == 0 {
		return c, nil
	}
	sides := []**manifest.Object{&c.Old, &c.New}
	var stripped [2]map[string]any
	removed := false
	for i, side := range sides {
		if *side == nil {
			continue
		}
		data, err := (*side).Data()
		if err != nil {
			return c, err
		}
		kept, touched := applying.without(nil, data)
		stripped[i], removed = kept.(map[string]any), removed || touched
	}
	for i, side := range sides {
		if removed && *side != nil {
			var err error
			*side, err = (*side).WithData(stripped[i])
			if err != nil {
				return c, err
			}
		}
	}
	return c, nil
}

// without also drops a map that held nothing but ignored fields.
func (rules Rules) without(at manifest.Pointer, node any) (kept any, touched bool) {
	visit := func(step string, child any) (any, bool) {
		field := at.Child(step)
		if rules.Covers(field) {
			touched = true
			return nil, false
		}
		child, childTouched := rules.without(field, child)
		touched = touched || childTouched
		emptied, isMap := child.(map[string]any)
		return child, !childTouched || !isMap || len(emptied) > 0
	}
	switch node := node.(type) {
	case map[string]any:
		out := make(map[string]any, len(node))
		for key, child := range node {
			if child, keep := visit(key, child); keep {
				out[key] = child
			}
		}
		return out, touched
	case []any:
		out := make([]any, 0, len(node))
		for i, child := range node {
			if child, keep := visit(strconv.Itoa(i), child); keep {
				out = append(out, child)
			}
		}
		return out, touched
	default:
		return node, false
	}
}
