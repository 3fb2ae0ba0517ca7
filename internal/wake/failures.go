package wake

import "time"

// quietFor is the gap after which a failure starts a new streak. It is longer than a request may take.
const quietFor = time.Minute

// Failures is a streak of failures of one piece of work. Its zero value has none.
type Failures struct {
	first, last time.Time
	count       int
}

// Add notes a failure.
func (f *Failures) Add() {
	now := time.Now()
	if f.Count() == 0 {
		*f = Failures{first: now}
	}
	f.last = now
	f.count++
}

// Count returns the length of the streak, which is 0 once the work has run well for a while.
func (f *Failures) Count() int {
	if time.Since(f.last) > quietFor {
		return 0
	}
	return f.count
}

// Lasted returns how long ago the streak began.
func (f *Failures) Lasted() time.Duration {
	if f.Count() == 0 {
		return 0
	}
	return time.Since(f.first)
}

// Backoff returns the pause before the next try.
func (f *Failures) Backoff(limit time.Duration) time.Duration {
	return Backoff(max(0, f.count-1), limit)
}
