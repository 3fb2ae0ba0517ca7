package kubeversion

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Range is a set of versions, such as "1.33" or ">=1.32.4 <1.34 || 1.35.x".
type Range [][]bound

// bound compares only as many numbers as it was given, so "<=1.33" includes every 1.33.
type bound struct {
	operator string
	numbers  []int
}

var boundSyntax = regexp.MustCompile(`^[\s,]*(>=|<=|!=|==?|>|<|)\s*v?(\d{1,4})\.(\d{1,4})(?:\.(?:(\d{1,4})|[x*]))?(?:[\s,]+|$)`)

// ParseRange reads alternatives separated by ||, each a list of bounds that must all hold.
func ParseRange(text string) (Range, error) {
	var parsed Range
	for alternative := range strings.SplitSeq(text, "||") {
		var bounds []bound
		for alternative != "" || len(bounds) == 0 {
			parts := boundSyntax.FindStringSubmatch(alternative)
			if parts == nil {
				return nil, fmt.Errorf(`%q is not a version range, such as "1.33" or ">=1.32.4 <1.34"`, text)
			}
			numbers := []int{number(parts[2]), number(parts[3])}
			if parts[4] != "" {
				numbers = append(numbers, number(parts[4]))
			}
			bounds, alternative = append(bounds, bound{parts[1], numbers}), alternative[len(parts[0]):]
		}
		parsed = append(parsed, bounds)
	}
	return parsed, nil
}

// Contains goes by the numbers alone.
func (r Range) Contains(v Version) bool {
	return slices.ContainsFunc(r, func(bounds []bound) bool {
		return !slices.ContainsFunc(bounds, func(b bound) bool { return !b.holds(v) })
	})
}

func (b bound) holds(v Version) bool {
	order := slices.Compare([]int{v.Major, v.Minor, v.Patch}[:len(b.numbers)], b.numbers)
	switch b.operator {
	case ">=":
		return order >= 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case "<":
		return order < 0
	case "!=":
		return order != 0
	}
	return order == 0
}
