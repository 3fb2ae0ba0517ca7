package schedule

import (
	"cmp"
	"slices"
)

// rank puts the best node first. The list comes sorted by name, which settles ties.
func (c *cycle) rank(rollout *active) {
	slices.SortStableFunc(rollout.Waiting, func(a, b *Candidate) int {
		return cmp.Or(first(a.Node.ControlPlane, b.Node.ControlPlane), cmp.Compare(a.setbacks, b.setbacks))
	})
}

// first orders true before false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
