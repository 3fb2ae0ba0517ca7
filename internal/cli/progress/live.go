package progress

import (
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/prose"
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
	lines := b.heading(frame.Width, now)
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

func (b *Board) heading(width int, now time.Time) []line {
	const barWidth = 30
	title := b.Rollout.Name
	if target := b.Rollout.Spec.TargetVersion(); target != "" {
		title += " to " + target
	}
	counts := b.Counts()
	filled := int(barWidth * ended(counts) / max(counts.Total, 1))
	bar := fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), ended(counts), counts.Total)
	if left := b.TimeLeft(now); left > 0 {
		bar += "  about " + Clock(max(left, time.Second)) + " left"
	}
	lines := []line{
		{bold, fmt.Sprintf("%s: %s, %s", prose.Line(title), Phase(b.Rollout), Clock(now.Sub(b.Rollout.CreationTimestamp.Time)))},
		{green, bar},
		{plain, Tally(counts)},
	}
	for _, text := range wrap(Detail(b.Rollout), width, 2) {
		lines = append(lines, line{plain, text})
	}
	return lines
}

// rows shows the nodes that most need eyes, as far as there is room.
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
				nameWidth = max(nameWidth, min(len(upgrade.Spec.NodeName), width/3))
			}
		}
	}
	// A wide window must not push a failure off the screen.
	take(red, b.failed, max(fit/2, fit-len(b.inFlight)))
	take(plain, b.inFlight, fit)
	take(yellow, b.held, fit)
	take(faint, b.staging, fit)

	var lines []line
	spare := room - total
	for _, r := range shown {
		name := prose.Tail(prose.Line(r.upgrade.Spec.NodeName), max(nameWidth, len("...")))
		start := fmt.Sprintf("  %-*s  %-12s %6s  ", nameWidth, name, Phase(r.upgrade), Clock(now.Sub(Since(r.upgrade))))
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
