package service

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

func TestAbsentIsNotFooledByAClock(t *testing.T) {
	for name, test := range map[string]struct {
		identity       string
		age            time.Duration
		renews, absent bool
	}{
		"released":                   {"", 0, false, true},
		"just renewed":               {"other", time.Second, false, false},
		"dead":                       {"other", 5 * time.Second, false, true},
		"dead, with a clock ahead":   {"other", -10 * time.Minute, false, true},
		"alive, with a clock behind": {"other", 10 * time.Minute, true, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			store := newLeaseStore()
			renew := func() { store.renew(lifecycle.Drainer, test.identity, time.Now().Add(-test.age)) }
			renew()
			if test.renews {
				time.AfterFunc(retryPeriod-1, renew)
			}
			absent, err := Absent(t.Context(), store)
			if err != nil || slices.Contains(absent, lifecycle.Drainer) != test.absent || !slices.Contains(absent, lifecycle.Planner) {
				t.Errorf("%s: got %v, %v", name, absent, err)
			}
		})
	}
}

func TestSetupEndsTheTermOnlyIfAWatchKeepsFailing(t *testing.T) {
	forbidden := errors.New("pods is forbidden")
	for failures, want := range map[int]error{0: nil, 1: nil, 10: forbidden} {
		synctest.Test(t, func(t *testing.T) {
			var watchFailure lastError
			ended := make(chan struct{})
			err := setUpInTime(func() error {
				for try := range 100 {
					if try < failures {
						watchFailure.set(forbidden)
					}
					select {
					case <-ended:
						return nil
					case <-time.After(45 * time.Second):
					}
				}
				return nil
			}, &watchFailure, func() { close(ended) })
			if !errors.Is(err, want) {
				t.Errorf("after %d failures: got %v, want %v", failures, err, want)
			}
		})
	}
}
