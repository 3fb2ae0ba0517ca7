package progress

import (
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// Frame is the room that the live view may fill.
type Frame struct {
	Width, Height int
	Color         bool
}

// The SGR codes of the view.
const (
	plain  = ""
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

type line struct{ style, text string }

// Live returns the view for a terminal. No line is wider than the frame, so none wraps.
func (b *Board) Live(frame Frame, now time.Time) []string {
	lines := b.heading(frame, now)
	lines = append(lines, b.rows(frame.Width, frame.Height-len(lines), now)...)
	var view []string
	for _, l := range lines[:max(min(len(lines), frame.Height), 0)] {
		text := strings.TrimRight(runewidth.Truncate(l.text, frame.Width, "..."), " ")
		if frame.Color && l.style != plain {
			text = "\x1b[" + l.style + "m" + text + "\x1b[0m"
		}
		view = append(view, text)
	}
	return view
}

func (b *Board) heading(frame Frame, now time.Time) []line {
	const barWidth = 30
	title := b.Rollout.Name
	if target := b.Rollout.Spec.TargetVersion(); target != "" {
		title += " to " + target
	}
	counts := b.Counts()
	done := counts.Completed + counts.Skipped
	filled := int(barWidth * done / max(counts.Total, 1))
	bar := fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), done, counts.Total)
	if left := b.TimeLeft(now); left > 0 {
		bar += "  about " + Clock(max(left, time.Second)) + " left"
	}
	lines := []line{
		{bold, fmt.Sprintf("%s: %s, %s", prose.Line(title), Phase(b.Rollout), Clock(now.Sub(b.Rollout.CreationTimestamp.Time)))},
		{green, bar},
		{plain, Tally(counts)},
	}
	for _, text := range wrap(Detail(b.Rollout), frame.Width, max(frame.Height/5, 2)) {
		lines = append(lines, line{plain, text})
	}
	return lines
}

// rows shows as many nodes as fit: failed ones first, then those in flight, held and staging.
func (b *Board) rows(width, room int, now time.Time) []line {
	type row struct {
		style   string
		upgrade *api.NodeUpgrade
	}
	total := len(b.inFlight) + len(b.failed) + len(b.held) + len(b.staging)
	fit := total
	if total > room {
		fit = max(room-1, 0)
	}
	var shown []row
	nameWidth := 0
	take := func(style string, set nodeSet, most int) {
		if most = min(most, len(set), fit-len(shown)); most > 0 {
			for _, upgrade := range set.sorted()[:most] {
				shown = append(shown, row{style, upgrade})
				nameWidth = max(nameWidth, len(shortName(upgrade, width/3)))
			}
		}
	}
	// With a large maxUnavailable, the nodes in flight must not push a failure off the screen.
	take(red, b.failed, max(fit/2, fit-len(b.inFlight)))
	take(plain, b.inFlight, fit)
	take(yellow, b.held, fit)
	take(faint, b.staging, fit)

	var lines []line
	spare := room - total
	for _, r := range shown {
		start := fmt.Sprintf("  %-*s  %-12s %6s  ", nameWidth, shortName(r.upgrade, width/3), Phase(r.upgrade), Clock(now.Sub(Since(r.upgrade))))
		detail := wrap(Detail(r.upgrade), width-len(start), 1+min(max(spare, 0), 3))
		if len(detail) == 0 {
			detail = []string{""}
		}
		for _, text := range detail {
			lines = append(lines, line{r.style, start + text})
			start = strings.Repeat(" ", len(start))
		}
		spare -= len(detail) - 1
	}
	if hidden := total - len(shown); hidden > 0 {
		lines = append(lines, line{faint, fmt.Sprintf("  and %d more: see noderoll status", hidden)})
	}
	return lines
}

// shortName cuts a long name by dropping its domain and then its start, because node names mostly differ just before the domain.
func shortName(upgrade *api.NodeUpgrade, width int) string {
	name := prose.Line(upgrade.Spec.NodeName)
	if len(name) > width {
		name, _, _ = strings.Cut(name, ".")
	}
	return prose.Tail(name, max(width, len("...")))
}

// wrap breaks text between words into at most the given number of lines. The last takes all the rest.
func wrap(text string, width, most int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		last := len(lines) - 1
		if last >= 0 && (len(lines) == most || runewidth.StringWidth(lines[last]+" "+word) <= width) {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
