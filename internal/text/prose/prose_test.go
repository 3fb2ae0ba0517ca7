package prose_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/noderoll/noderoll/internal/text/prose"
)

func TestWording(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{prose.Count(0, "node"), "0 nodes"},
		{prose.Count(int32(1), "node"), "1 node"},
		{prose.List(nil), ""},
		{prose.List(strings.Fields("a")), "a"},
		{prose.List(strings.Fields("a b")), "a and b"},
		{prose.List(strings.Fields("a b c d")), "a, b, c and d"},
		{prose.List(strings.Fields("a b c d e")), "a, b, c and 2 more"},
		{prose.Duration(0), "0s"},
		{prose.Duration(10 * time.Minute), "10m"},
		{prose.Duration(2 * time.Hour), "2h"},
		{prose.Duration(70 * time.Minute), "1h10m"},
		{prose.Duration(time.Minute + 500*time.Millisecond), "1m0.5s"},
		{prose.Head("abcdef", 6), "abcdef"},
		{prose.Head("abcdefg", 6), "abc..."},
		{prose.Tail("abcdef", 6), "abcdef"},
		{prose.Tail("abcdefg", 6), "...efg"},
		{prose.Printable("a\x1b[2J\r\u009b\tb\n"), "a\tb\n"},
		{prose.Line(" a\n\tb\x00 "), "a b"},
		{prose.LastLine("first\nlast  line\r\n \n"), "last line"},
		{prose.LastLine(""), ""},
		{prose.Sentence(" It waits "), "It waits."},
		{prose.Sentence("Does it?"), "Does it?"},
		{prose.Sentence("café"), "café."},
		{prose.Sentence(" "), ""},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}

func TestCutsAreValidAndWithinTheLimit(t *testing.T) {
	const text = "é日本\xff語 and 🙂 more"
	for limit := len("..."); limit <= len(text)+1; limit++ {
		for _, cut := range []string{prose.Head(text, limit), prose.Tail(text, limit)} {
			if len(cut) > limit || !utf8.ValidString(cut) {
				t.Errorf("limit %d: got %q", limit, cut)
			}
		}
	}
}

func TestColoursLeaveNothingBehind(t *testing.T) {
	coloured := "\x1b[1;31mred\x1b(B\x1b[m \x1b]8;;https://example.com\x1b\\link\x1b]8;;\x07 [2J\n"
	if got := prose.Printable(coloured); got != "red link [2J\n" {
		t.Errorf("got %q", got)
	}
}
