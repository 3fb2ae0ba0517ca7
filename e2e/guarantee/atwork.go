package guarantee

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
)

// leaseNames are those of the four services. `noderoll run` holds them too.
var leaseNames = []string{"noderoll-planner", "noderoll-hookrunner", "noderoll-drainer", "noderoll-upgrader"}

// renewalGap is the longest silence of a Lease's holder that still counts as being at work. It renews every second.
const renewalGap = 4 * time.Second

// Renewal is a sign of life from the holder of a Lease.
type Renewal struct {
	Lease, Holder string
	Seen          time.Time
}

func renewalOf(lease *coordinationv1.Lease, seen time.Time) Renewal {
	return Renewal{Lease: lease.Name, Holder: ptr.Deref(lease.Spec.HolderIdentity, ""), Seen: seen}
}

type interval struct{ from, to time.Time }

func (a interval) overlap(b interval) interval {
	both := interval{later(a.from, b.from), a.to}
	if b.to.Before(a.to) {
		both.to = b.to
	}
	return both
}

func (a interval) length() time.Duration { return max(0, a.to.Sub(a.from)) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// workTime holds the intervals in which nothing hindered noderoll: the faults had stopped, and each Lease was
// being renewed by one holder. A checker counts only this time against it, so a process that was killed,
// frozen, cut off or starved of CPU is never called slow.
type workTime []interval

func (h History) workTime() workTime {
	all := workTime{{h.Healed, h.End}}
	for _, lease := range leaseNames {
		var both workTime
		for _, term := range h.terms(lease) {
			for _, others := range all {
				if shared := term.overlap(others); shared.length() > 0 {
					both = append(both, shared)
				}
			}
		}
		all = both
	}
	return all
}

// terms returns each unbroken run of one holder's renewals.
func (h History) terms(lease string) []interval {
	var terms []interval
	var last Renewal
	for _, renewal := range h.Renewals {
		switch {
		case renewal.Lease != lease || renewal.Holder == "":
			continue
		case renewal.Holder == last.Holder && renewal.Seen.Sub(last.Seen) <= renewalGap:
			terms[len(terms)-1].to = renewal.Seen
		default:
			terms = append(terms, interval{renewal.Seen, renewal.Seen})
		}
		last = renewal
	}
	return terms
}

// exceeds reports whether noderoll was at work, without a break, for longer than limit between two times.
func (w workTime) exceeds(limit time.Duration, from, to time.Time) bool {
	return slices.ContainsFunc(w, func(working interval) bool { return working.overlap(interval{from, to}).length() > limit })
}
