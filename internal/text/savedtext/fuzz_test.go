package savedtext_test

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/noderoll/noderoll/internal/text/savedtext"
)

// FuzzPlain requires clean UTF-8, and the same text however it was saved.
func FuzzPlain(f *testing.F) {
	for _, seed := range []string{"", "a: é😀\n", "\ufeffa\r\n\ufeffb", "\xff\xfea\x00", "\x00a\xd8\x00", "a\x00b", "\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		plain, err := savedtext.Plain(content)
		if err != nil {
			return
		}
		if !utf8.Valid(plain) || bytes.IndexByte(plain, 0) >= 0 {
			t.Fatalf("%q is no text", plain)
		}
		want := strings.NewReplacer("\r", "", "\ufeff", "").Replace(string(plain))
		windows := strings.ReplaceAll(want, "\n", "\r\n")
		saved := []string{want, "\ufeff" + windows}
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
			if err != nil {
				t.Fatal(err)
			}
			saved = append(saved, wide)
		}
		for _, text := range saved {
			if got, err := savedtext.Plain([]byte(text)); err != nil || string(got) != want {
				t.Errorf("%q gave %q and %v, want %q", text, got, err, want)
			}
		}
	})
}
