package classify

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm-secrets-diff/internal/values/keypath"
)

// keyPatterns are those of --mask-key or --show-key. Each covers everything
// below what it matches.
type keyPatterns []*regexp.Regexp

// loose drops what people spell in several ways: a shell eats the backslash of
// a\.b, and kubectl's users write ["a.b"].
var loose = strings.NewReplacer(`\`, "", `["`, ".", `['`, ".", `"]`, "", `']`, "").Replace

func compile(patterns []string) keyPatterns {
	var compiled keyPatterns
	for _, pattern := range patterns {
		pattern = strings.TrimPrefix(loose(strings.ToValidUTF8(pattern, "*")), ".")
		compiled = append(compiled, regexp.MustCompile(`^`+keypath.Glob(pattern)+`($|[.\[])`))
	}
	return compiled
}

func (k keyPatterns) match(path string) bool {
	return slices.ContainsFunc(k, func(pattern *regexp.Regexp) bool { return pattern.MatchString(loose(path)) })
}

// Miss is a pattern that matches no value.
type Miss struct {
	Pattern string
	// Near are the paths that it was probably meant for. They are masked.
	Near []string
}

// resolve compiles patterns, with the paths that a misspelt one nearly matches.
func resolve(patterns []string, compared []map[string]any) (compiled keyPatterns, misses []Miss) {
	if len(patterns) == 0 {
		return nil, nil
	}
	var paths []string
	for _, values := range compared {
		paths = slices.AppendSeq(paths, maps.Keys(keypath.Leaves(values)))
	}
	compiled = compile(patterns)
	for i, pattern := range patterns {
		if slices.ContainsFunc(paths, compiled[i:i+1].match) {
			continue
		}
		miss := Miss{Pattern: pattern}
		for _, path := range paths {
			if nearlyMatches(strings.ToLower(loose(pattern)), strings.ToLower(loose(path))) {
				miss.Near = append(miss.Near, path)
			}
		}
		miss.Near = slices.Compact(slices.Sorted(slices.Values(miss.Near)))
		compiled, misses = append(compiled, compile(miss.Near)...), append(misses, miss)
	}
	return compiled, misses
}

// nearlyMatches reports whether a few slips would make pattern match path, or a
// path above it. It is the edit distance, in which * takes any text for free.
func nearlyMatches(pattern, path string) bool {
	const lettersPerSlip, mostSlips = 4, 2
	allowed := min(len(strings.ReplaceAll(pattern, "*", ""))/lettersPerSlip, mostSlips)
	// distance[j] is from the pattern so far to path[:j].
	distance := make([]int, len(path)+1)
	for j := range distance {
		distance[j] = j
	}
	for _, c := range []byte(pattern) {
		previous := slices.Clone(distance)
		if c != '*' {
			distance[0]++
		}
		for j := 1; j <= len(path); j++ {
			switch c {
			case '*':
				distance[j] = min(previous[j], distance[j-1])
			case path[j-1]:
				distance[j] = previous[j-1]
			default:
				distance[j] = 1 + min(previous[j-1], previous[j], distance[j-1])
			}
		}
	}
	for j, slips := range distance {
		if slips <= allowed && (j == len(path) || path[j] == '.' || path[j] == '[') {
			return true
		}
	}
	return false
}
