// Package kubeversion compares Kubernetes versions. Unlike semver, it treats a
// vendor's suffix (+k3s1, -eks-4f2a) as a label and never as a pre-release.
package kubeversion

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Version is a parsed version.
type Version struct {
	Major, Minor, Patch int
	// Suffix is whatever follows the numbers, with its - or +.
	Suffix string
}

var syntax = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})([-+][-+.0-9A-Za-z]+)?$`)

// Parse reads a full version, with or without its v.
func Parse(text string) (Version, error) {
	parts := syntax.FindStringSubmatch(text)
	if parts == nil {
		return Version{}, fmt.Errorf("%q is not a full version, such as v1.34.3", text)
	}
	return Version{Major: number(parts[1]), Minor: number(parts[2]), Patch: number(parts[3]), Suffix: parts[4]}, nil
}

// number reads digits that a pattern has already checked.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func (v Version) String() string {
	return fmt.Sprintf("v%d.%d.%d%s", v.Major, v.Minor, v.Patch, v.Suffix)
}

// Compare orders by the numbers alone.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// MinorsAbove returns how many minor versions v is above other. Another major version is out of any reach.
func (v Version) MinorsAbove(other Version) int {
	return (v.Major-other.Major)*1000 + v.Minor - other.Minor
}

// Meets reports whether v is the target: the same numbers, and the same suffix if the target has one.
// An image tag cannot hold a +, so + and - are alike.
func (v Version) Meets(target Version) bool {
	asTag := func(suffix string) string { return strings.ReplaceAll(suffix, "+", "-") }
	return v.Compare(target) == 0 && (target.Suffix == "" || asTag(v.Suffix) == asTag(target.Suffix))
}

// Meets is Version.Meets on text. What does not parse meets nothing.
func Meets(version, target string) bool {
	have, haveErr := Parse(version)
	want, wantErr := Parse(target)
	return haveErr == nil && wantErr == nil && have.Meets(want)
}

// Canonical returns the version with its v, or the text as it is when that is no version.
func Canonical(text string) string {
	if version, err := Parse(text); err == nil {
		return version.String()
	}
	return text
}
