// Package wake lets a goroutine sleep until something it cares about has changed.
package wake

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// Signal remembers that something has changed. Many changes fold into one.
type Signal chan struct{}

// NewSignal returns a Signal with nothing to report.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns when the signal is raised, stop is closed, or after limit. It fails only when ctx ends.
func (s Signal) Wait(ctx context.Context, stop <-chan struct{}, limit time.Duration) error {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-s:
	case <-stop:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Sleep is Wait with no signal.
func Sleep(ctx context.Context, stop <-chan struct{}, limit time.Duration) error {
	return Signal(nil).Wait(ctx, stop, limit)
}

// Closed reports whether a channel is closed.
func Closed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// Doubling returns 100 ms, doubled for each failure in a row, up to limit.
func Doubling(failures int, limit time.Duration) time.Duration {
	return min(100*time.Millisecond<<min(failures, 16), limit)
}

// Backoff returns the pause before a retry: Doubling, less up to a quarter at random,
// so that the many nodes that met one outage do not all try again at the same moment.
func Backoff(failures int, limit time.Duration) time.Duration {
	pause := Doubling(failures, limit)
	return pause - rand.N(pause/4+1)
}

// Hub raises signals by key. Its zero value is ready.
type Hub struct {
	mu      sync.Mutex
	signals map[string]map[Signal]struct{}
}

// Subscribe has the signal raised for a key, until the returned function is called.
func (h *Hub) Subscribe(key string, signal Signal) (cancel func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.signals == nil {
		h.signals = map[string]map[Signal]struct{}{}
	}
	if h.signals[key] == nil {
		h.signals[key] = map[Signal]struct{}{}
	}
	h.signals[key][signal] = struct{}{}
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.signals[key], signal)
		if len(h.signals[key]) == 0 {
			delete(h.signals, key)
		}
	}
}

// Raise raises every signal that is subscribed to the key.
func (h *Hub) Raise(key string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for signal := range h.signals[key] {
		signal.Raise()
	}
}
