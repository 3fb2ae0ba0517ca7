package suc

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/procedure"
)

// strategy takes the slowest of the Plans' paces.
func strategy(plans []*plan) api.Strategy {
	result := api.Strategy{MaxUnavailable: new(intstr.FromInt32(concurrency(plans))), MaintenanceWindows: plans[0].windows()}
	slowest := maxBy(plans, (*plan).delay)
	if slowest.delay() > 0 {
		result.Soak = duration(slowest.delay())
	}
	for _, p := range plans {
		if p.delay() != slowest.delay() {
			p.note("spec.postCompleteDelay", "becomes %s, as in Plan %s: a rollout has one soak", result.Soak, slowest.Metadata.Name)
		}
		if !reflect.DeepEqual(p.windows(), result.MaintenanceWindows) {
			p.refuse("spec.window", "differs from that of Plan %s, and a rollout's windows hold for all its nodes; make them alike, or %s", plans[0].Metadata.Name, importSeparately)
		}
	}
	return result
}

// concurrency leaves the servers' Plan out, as they go one at a time whatever the rollout allows.
func concurrency(plans []*plan) int32 {
	var lowest int32
	for _, p := range plans {
		if !p.forServers() {
			lowest = min(cmp.Or(lowest, p.Spec.Concurrency), p.Spec.Concurrency)
		}
	}
	for _, p := range plans {
		if p.forServers() && p.Spec.Concurrency > 1 {
			p.note("spec.concurrency", "not carried over: control-plane nodes go one at a time")
		} else if !p.forServers() && p.Spec.Concurrency > lowest {
			p.note("spec.concurrency", "becomes %d, the lowest of the Plans: a rollout has one maxUnavailable", lowest)
		}
	}
	return max(lowest, 1)
}

func (p *plan) delay() time.Duration {
	return p.parseDuration("spec.postCompleteDelay", cmp.Or(p.Spec.PostCompleteDelay, "0"))
}

func (p *plan) windows() []api.MaintenanceWindow {
	from := p.Spec.Window
	if from == nil {
		return nil
	}
	if _, err := procedure.Zone(from.TimeZone); err != nil {
		p.refuse("spec.window.timeZone", "%v", err)
	}
	days := p.days()
	between := func(start, end time.Duration) api.MaintenanceWindow {
		return api.MaintenanceWindow{Days: days, Start: time.Time{}.Add(start).Format("15:04"), Duration: duration(end - start), TimeZone: from.TimeZone}
	}
	start, startKnown := p.timeOfDay("spec.window.startTime", from.StartTime)
	end, endKnown := p.timeOfDay("spec.window.endTime", from.EndTime)
	switch {
	case !startKnown || !endKnown:
		return nil
	case start == end:
		p.refuse("spec.window.endTime", "is the same as startTime; for a whole day, write 00:00 and 23:59")
		return nil
	case start < end:
		return []api.MaintenanceWindow{between(start, end)}
	case end == 0:
		return []api.MaintenanceWindow{between(start, 24*time.Hour)}
	}
	// To the controller Friday 22:00 to 04:00 is both ends of Friday, and none of Saturday.
	return []api.MaintenanceWindow{between(0, end), between(start, 24*time.Hour)}
}

func (p *plan) days() []api.Weekday {
	if len(p.Spec.Window.Days) == 0 {
		p.refuse("spec.window.days", "is missing, so the controller starts no node; name the days, such as [sat, sun]")
	}
	week := []string{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"}
	var days []api.Weekday
	named := make([]bool, len(week))
	for i, text := range p.Spec.Window.Days {
		day := slices.IndexFunc(week, func(name string) bool {
			return text == strconv.Itoa(slices.Index(week, name)) || len(text) > 1 && strings.HasPrefix(strings.ToLower(name), strings.ToLower(text))
		})
		if day < 0 {
			p.refuse(index("spec.window.days", i), "%q is no day; write one such as mon, or 0 to 6 from Sunday", text)
			continue
		}
		named[day] = true
	}
	for day, name := range week {
		if named[day] {
			days = append(days, api.Weekday(name[:3]))
		}
	}
	return days
}

func (p *plan) timeOfDay(field, text string) (sinceMidnight time.Duration, known bool) {
	for _, layout := range []string{"15:04", "15:04:05", "15", "3:04pm", "3pm"} {
		if at, err := time.Parse(layout, strings.ToLower(text)); err == nil {
			if at.Second() > 0 {
				p.note(field, "its seconds are not carried over")
			}
			return time.Duration(at.Hour())*time.Hour + time.Duration(at.Minute())*time.Minute, true
		}
	}
	p.refuse(field, "must be a time of day, such as \"21:00\", but is %q", text)
	return 0, false
}
