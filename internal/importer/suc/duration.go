package suc

import (
	"regexp"
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

func (s *source) parseDuration(field, text string) time.Duration {
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		s.refuse(field, "must be a duration with a unit, such as 90s or 10m, but is %q", text)
	}
	return parsed
}

var trailingZeros = regexp.MustCompile(`(h)0m0s$|(m)0s$`)

// duration writes 15m, where Go would write 15m0s.
func duration(d time.Duration) api.Duration {
	return api.Duration(trailingZeros.ReplaceAllString(d.String(), "$1$2"))
}
