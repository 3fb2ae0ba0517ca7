package bench

import (
	"fmt"
	"io"
	"strings"

	"github.com/noderoll/noderoll/e2e/fleet"
)

// Row is one fleet's results, by method.
type Row map[Method]Result

// Table writes the rows as Markdown, and the mean ratios of each kind of which several were generated.
func Table(w io.Writer, rows []Row) {
	fmt.Fprintln(w, "| Fleet | Batches, s | Window, s | noderoll, s | Floor, s | Of batches | Of window | Of floor | Pod moves: window, noderoll | Most cordoned |")
	fmt.Fprintln(w, "|"+strings.Repeat(" --- |", 10))
	generated := map[string][]Row{}
	for _, row := range rows {
		ours := row[Noderoll]
		fmt.Fprintf(w, "| %s | %s | %s | %s | %.0f | %s | %s | %.2f | %d, %d | %d |\n", ours.Fleet, row[Batches].time(), row[Window].time(), ours.time(),
			ours.Floor, meanRatio(Batches, row), meanRatio(Window, row), ours.Seconds/ours.Floor, row[Window].Moves, ours.Moves, ours.MostCordoned)
		if kind, _, seeded := strings.Cut(ours.Fleet, "-"); seeded {
			generated[kind] = append(generated[kind], row)
		}
	}
	for _, kind := range fleet.Kinds {
		if rows := generated[kind]; len(rows) > 1 {
			fmt.Fprintf(w, "| mean of generated %s | | | | | %s | %s | | | |\n", kind, meanRatio(Batches, rows...), meanRatio(Window, rows...))
		}
	}
}

func (r Result) time() string {
	if r.Deadlocked {
		return "deadlock"
	}
	return fmt.Sprintf("%.0f", r.Seconds)
}

// meanRatio leaves out the runs in which the other method never finished.
func meanRatio(other Method, rows ...Row) string {
	var sum, finished float64
	for _, row := range rows {
		if !row[other].Deadlocked {
			sum, finished = sum+row[Noderoll].Seconds/row[other].Seconds, finished+1
		}
	}
	if finished == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f", sum/finished)
}

// Chart draws one fleet's three schedules side by side, as SVG: a line per node, in the order of their cordons.
func Chart(w io.Writer, row Row) {
	const line, top, gap, width = 7, 50, 24, 900
	var seconds float64
	for _, result := range row {
		seconds += result.Seconds
	}
	scale, height := (width-4*gap)/seconds, top+line*len(row[Noderoll].Spans)+16
	fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13">`+"\n", width, height)
	fmt.Fprintln(w, `<rect width="100%" height="100%" fill="white"/>`)
	fmt.Fprintf(w, `<text x="%d" y="18">One line per node: <tspan fill="#c56a00">draining</tspan>, then <tspan fill="#2b6cb0">upgrading</tspan>. All on one time scale.</text>`+"\n", gap)
	left := float64(gap)
	for _, method := range Methods {
		result := row[method]
		title := map[Method]string{Batches: "kubectl drain in batches", Window: "kubectl drain in a window", Noderoll: "noderoll"}[method]
		fmt.Fprintf(w, `<text x="%.0f" y="%d" font-weight="bold">%s: %s s</text>`+"\n", left, top-8, title, result.time())
		for i, span := range result.Spans {
			bar := func(from, to float64, color string) {
				fmt.Fprintf(w, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>`, left+from*scale, top+i*line, (to-from)*scale, line-2, color)
			}
			bar(span.Cordoned, span.Drained, "#f0a030")
			bar(span.Drained, span.Uncordoned, "#2b6cb0")
			fmt.Fprintln(w)
		}
		left += result.Seconds*scale + gap
	}
	fmt.Fprintln(w, "</svg>")
}
