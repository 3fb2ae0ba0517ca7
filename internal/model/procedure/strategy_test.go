package procedure

import (
	"strings"
	"testing"
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

func TestWindowsFollowTheirZonesClock(t *testing.T) {
	berlin := func(start string, duration api.Duration, days ...api.Weekday) []api.MaintenanceWindow {
		return []api.MaintenanceWindow{{Days: days, Start: start, Duration: duration, TimeZone: "Europe/Berlin"}}
	}
	// In 2027 Berlin skips 02:00 to 03:00 on Sunday 28 March, and repeats it on Sunday 31 October.
	night := berlin("21:00", "8h", "Sat")
	for _, test := range []struct {
		name      string
		windows   []api.MaintenanceWindow
		now, want string
	}{
		{"no windows", nil, "2027-03-27T12:00:00Z", "open"},
		{"just before", night, "2027-03-27T20:59:59+01:00", "2027-03-27T21:00:00+01:00"},
		{"as it opens", night, "2027-03-27T21:00:00+01:00", "open"},
		{"a short night's last second", night, "2027-03-28T04:59:59+02:00", "open"},
		{"a short night ends at five", night, "2027-03-28T05:00:00+02:00", "2027-04-03T21:00:00+02:00"},
		{"a long night's ninth hour", night, "2027-10-31T04:59:59+01:00", "open"},
		{"a long night ends at five", night, "2027-10-31T05:00:00+01:00", "2027-11-06T21:00:00+01:00"},
		{"a skipped start opens at the jump", berlin("02:30", "2h"), "2027-03-28T01:00:00+01:00", "2027-03-28T03:00:00+02:00"},
		{"a window that is skipped whole", berlin("02:10", "30m", "Sun"), "2027-03-22T12:00:00+01:00", "2027-04-04T02:10:00+02:00"},
		{"a repeated start opens the first time", berlin("02:30", "2h"), "2027-10-31T01:00:00+02:00", "2027-10-31T02:30:00+02:00"},
		{"a window of several days", berlin("18:00", "60h", "Fri"), "2027-01-04T05:00:00+01:00", "open"},
		{"the nearer of two, in UTC", append(night, api.MaintenanceWindow{Start: "6:00", Duration: "1h"}), "2027-03-27T00:00:00Z", "2027-03-27T06:00:00Z"},
	} {
		now, err := time.Parse(time.RFC3339, test.now)
		if err != nil {
			t.Fatal(err)
		}
		got := "open"
		if open, next := NextOpening(test.windows, now); !open {
			got = next.Format(time.RFC3339)
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestABadStrategyIsRefusedByName(t *testing.T) {
	for want, strategy := range map[string]api.Strategy{
		"maintenanceWindows[0].timeZone": {MaintenanceWindows: []api.MaintenanceWindow{{Start: "21:00", Duration: "1h", TimeZone: "Mars/Olympus"}}},
		"maintenanceWindows[0].duration": {MaintenanceWindows: []api.MaintenanceWindow{{Start: "21:00", Duration: "0"}}},
		"topologyKey":                    {TopologyKey: "zone?"},
		"firstNodes[1]":                  {FirstNodes: []string{"a", "a"}},
		"gates[0].prometheus.url":        {Gates: []api.Gate{{Prometheus: api.PrometheusQuery{URL: "prometheus:9090"}}}},
	} {
		if problems := validateStrategy(&strategy); len(problems) != 1 || !strings.HasSuffix(problems[0].Field, want) {
			t.Errorf("got %v, want one problem with %s", problems, want)
		}
	}
}
