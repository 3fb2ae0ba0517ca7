// Package prose shapes text for messages that people read.
package prose

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// Count returns "1 node" or "3 nodes".
func Count[N ~int | ~int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List returns "a", "a and b", or "a, b, c and 4 more".
func List(names []string) string {
	const shown = 3
	switch last := len(names) - 1; {
	case last < 1:
		return strings.Join(names, "")
	case last > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	default:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
}

// Duration returns "15m" where Go would write "15m0s". Go reads it back as the same.
func Duration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// Head returns valid UTF-8 of at most limit bytes, cut at the end.
func Head(text string, limit int) string {
	text = strings.ToValidUTF8(text, "?")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("...")], "") + "..."
}

// Tail returns valid UTF-8 of at most limit bytes, cut at the start.
func Tail(text string, limit int) string {
	text = strings.ToValidUTF8(text, "?")
	if len(text) <= limit {
		return text
	}
	return "..." + strings.ToValidUTF8(text[len(text)-limit+len("..."):], "")
}

// escapeSequence matches colours and cursor moves, titles and links, and the choice of a character set.
var escapeSequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])`)

// Printable drops escape sequences, and control characters but newline and tab, so that a hook's output cannot steer a terminal.
func Printable(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapeSequence.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

// Line returns the text as one printable line.
func Line(text string) string { return strings.Join(strings.Fields(Printable(text)), " ") }

// LastLine returns the last line that is not blank.
func LastLine(text string) string {
	text = strings.TrimSpace(text)
	return Line(text[strings.LastIndexByte(text, '\n')+1:])
}

// Sentence ends the text with a full stop, unless it has an ending.
func Sentence(text string) string {
	text = strings.TrimSpace(text)
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".!?") {
		return text
	}
	return text + "."
}
