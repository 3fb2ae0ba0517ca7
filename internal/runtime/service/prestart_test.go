package service

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// sleeper returns a hook that ignores its context.
func sleeper(d time.Duration, err error) func(context.Context) error {
	return func(context.Context) error {
		time.Sleep(d)
		return err
	}
}

func mustAddHook(t *testing.T, term *Term, name string, timeout *time.Duration, run func(context.Context) error) {
	t.Helper()
	if err := term.AddPrestartHook(name, timeout, run); err != nil {
		t.Fatal(err)
	}
}

func TestPrestartTimeout(t *testing.T) {
	for name, test := range map[string]struct {
		timeout *time.Duration
		took    time.Duration
		want    error
	}{
		"unset is 15 s": {nil, 15 * time.Second, context.DeadlineExceeded},
		"set":           {new(time.Minute), time.Minute, context.DeadlineExceeded},
		"0 is none":     {new(time.Duration(0)), time.Hour, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var term Term
				mustAddHook(t, &term, "slow", test.timeout, sleeper(time.Hour, nil))
				started := time.Now()
				err := runPrestartHooks(t.Context(), slog.New(slog.DiscardHandler), term.hooks)
				if took := time.Since(started); took != test.took || !errors.Is(err, test.want) {
					t.Errorf("got %v after %s, want %v after %s", err, took, test.want, test.took)
				}
				time.Sleep(time.Hour) // The abandoned hook must end before the bubble does.
			})
		})
	}
}

func TestPrestartRefusesANegativeTimeout(t *testing.T) {
	var term Term
	err := term.AddPrestartHook("repair", new(-time.Second), sleeper(0, nil))
	if err == nil || !strings.Contains(err.Error(), "repair") || len(term.hooks) != 0 {
		t.Errorf("got %v and %d hooks", err, len(term.hooks))
	}
}

func TestPrestartHooksRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken := errors.New("broken")
		var term Term
		mustAddHook(t, &term, "fails", nil, sleeper(time.Second, broken))
		mustAddHook(t, &term, "late", new(2*time.Second), sleeper(5*time.Second, nil))
		mustAddHook(t, &term, "works", nil, sleeper(10*time.Second, nil))

		var log strings.Builder
		started := time.Now()
		err := runPrestartHooks(t.Context(), slog.New(slog.NewTextHandler(&log, nil)), term.hooks)
		if took := time.Since(started); took != 10*time.Second {
			t.Errorf("took %s, want the time of the slowest", took)
		}
		if !errors.Is(err, broken) || !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want both failures", err)
		}
		if text := err.Error(); !strings.Contains(text, `"fails"`) || !strings.Contains(text, `"late"`) || strings.Contains(text, "works") {
			t.Errorf("got %v, want the names of those that failed", err)
		}
		for _, want := range []string{
			`started" hook=fails`, `started" hook=late`, `started" hook=works`,
			`failed" hook=fails took=1s`, `failed" hook=late took=2s`, `finished" hook=works took=10s`,
		} {
			if !strings.Contains(log.String(), want) {
				t.Errorf("the log lacks %s:\n%s", want, &log)
			}
		}
	})
}

func TestPrestartEndsWithTheTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var term Term
		mustAddHook(t, &term, "endless", new(time.Duration(0)), func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)
		if err := runPrestartHooks(ctx, slog.New(slog.DiscardHandler), term.hooks); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}
