package bench

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/guarantee"
)

// SlotTime says how the average slot spent a run, in seconds. The parts add up to the run's time.
type SlotTime struct {
	// Hooks is the hookrunner's phases, with or without a hook to run.
	Hooks float64 `json:"hooks"`
	// Queueing is a drain up to its last eviction, and Stopping the rest of it.
	Queueing float64 `json:"queueing"`
	Stopping float64 `json:"stopping"`
	Step     float64 `json:"step"`
	// Restoring is from the step's end to the uncordon, and all of a backout.
	Restoring float64 `json:"restoring"`
	// Idle is free time while a node had yet to start, and Tail is free time after the last had.
	Idle float64 `json:"idle"`
	Tail float64 `json:"tail"`
	// LongestQueue is the most that any one drain queued.
	LongestQueue float64 `json:"longestQueue"`
}

func accountForSlots(history guarantee.History, window int, seconds float64, began time.Time) SlotTime {
	records, evictions := recordsAndEvictions(history)
	var lastStart time.Time
	for _, record := range records {
		for _, entry := range record.Status.History {
			if entry.Phase == v1alpha1.PhasePreparing && entry.Time.After(lastStart) {
				lastStart = entry.Time.Time
			}
		}
	}
	var s SlotTime
	s.Idle = lastStart.Sub(began).Seconds()
	s.Tail = seconds - s.Idle
	spend := func(part *float64, from, to time.Time) {
		held := to.Sub(from).Seconds()
		early := min(held, max(0, lastStart.Sub(from).Seconds()))
		*part += held / float64(window)
		s.Idle, s.Tail = s.Idle-early/float64(window), s.Tail-(held-early)/float64(window)
	}
	for _, record := range records {
		entries := record.Status.History
		for i := range len(entries) - 1 {
			switch from, to := entries[i].Time.Time, entries[i+1].Time.Time; entries[i].Phase {
			case v1alpha1.PhasePreparing, v1alpha1.PhaseChecking, v1alpha1.PhaseSettling:
				spend(&s.Hooks, from, to)
			case v1alpha1.PhaseDraining:
				last := from
				for _, evicted := range evictions[record.Spec.NodeName] {
					if evicted.After(last) && evicted.Before(to) {
						last = evicted
					}
				}
				spend(&s.Queueing, from, last)
				spend(&s.Stopping, last, to)
				s.LongestQueue = max(s.LongestQueue, last.Sub(from).Seconds())
			case v1alpha1.PhaseUpgrading:
				spend(&s.Step, from, to)
			case v1alpha1.PhaseRestoring, v1alpha1.PhaseUncordoning, v1alpha1.PhaseReverting, v1alpha1.PhaseCompensating:
				spend(&s.Restoring, from, to)
			}
		}
	}
	return s
}

// recordsAndEvictions returns each NodeUpgrade as it was last, and for each node when its pods were told to stop.
func recordsAndEvictions(history guarantee.History) (map[types.UID]*v1alpha1.NodeUpgrade, map[string][]time.Time) {
	records, evictions, stopping := map[types.UID]*v1alpha1.NodeUpgrade{}, map[string][]time.Time{}, map[types.UID]bool{}
	for _, change := range history.Changes {
		switch object := change.Object.(type) {
		case *v1alpha1.NodeUpgrade:
			records[object.UID] = object
		case *corev1.Pod:
			if object.DeletionTimestamp != nil && !stopping[object.UID] {
				stopping[object.UID], evictions[object.Spec.NodeName] = true, append(evictions[object.Spec.NodeName], change.Seen)
			}
		}
	}
	return records, evictions
}
