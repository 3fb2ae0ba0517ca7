package drainer

import (
	"sync"
	"time"
)

// lines has drains that want the same budget take turns, oldest first. If they raced for each
// opening, each would get some of its budgets and all would finish late.
type lines struct {
	mu    sync.Mutex
	wants map[*drain]want
}

type want struct {
	since time.Time
	// pods holds, for each budget, the evictions that only the budget is holding up.
	pods map[string]int32
}

// join replaces what a drain is known to want. It returns the budgets that it no longer does.
func (l *lines) join(d *drain, since time.Time, pods map[string]int32) (left []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, before := range l.wants[d].pods {
		if pods[key] < before {
			left = append(left, key)
		}
	}
	if l.wants[d] = (want{since, pods}); len(pods) == 0 {
		delete(l.wants, d)
	}
	return left
}

// ahead counts the evictions that older drains want of a budget.
func (l *lines) ahead(since time.Time, key string) (pods int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, other := range l.wants {
		if other.since.Before(since) {
			pods += other.pods[key]
		}
	}
	return pods
}

// standInLine tells younger drains which pods wait for nothing but their budget.
func (d *drain) standInLine(queued []queuedPod) {
	pods := map[string]int32{}
	for _, pod := range queued {
		if pod.budget != nil && len(pod.held) == 0 && !d.leaving(pod.pod) && pod.last.byBudget() {
			pods[pod.budget.key]++
		}
	}
	for _, key := range d.lines.join(d, d.began, pods) {
		d.drainer.changed.Raise(key)
	}
}

// yields reports whether what a budget allows just now is spoken for by older drains.
func (d *drain) yields(budget *budget, spent int32) bool {
	allowed := budget.facts.DisruptionsAllowed - spent
	return allowed > 0 && allowed <= d.lines.ahead(d.began, budget.key)
}
