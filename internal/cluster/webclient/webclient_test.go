package webclient

import (
	"testing"
	"time"
)

func TestRetryAfterTakesSecondsOrADate(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Mon, 02 Mar 2026 09:00:30 GMT": 30 * time.Second, "86400": maxRetryAfter,
		"": 0, "-1": 0, "soon": 0, "Mon, 02 Mar 2026 08:00:00 GMT": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q: got %s, want %s", header, got, want)
		}
	}
}
