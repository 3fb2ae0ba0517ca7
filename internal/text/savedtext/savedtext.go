// Package savedtext undoes what editors and shells do to a text file.
package savedtext

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Plain returns UTF-8 with no byte order mark and with Unix line ends.
func Plain(content []byte) ([]byte, error) {
	if order, wide := byteOrder(content); wide {
		if len(content)%2 != 0 {
			return nil, errors.New("looks like UTF-16 that was cut short; save it again as UTF-8")
		}
		var err error
		if content, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(content); err != nil {
			return nil, fmt.Errorf("is broken UTF-16 (%w); save it again as UTF-8", err)
		}
	}
	if !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		return nil, errors.New("is not UTF-8 or UTF-16 text; save it as UTF-8")
	}
	content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	// Files joined with cat have a mark at the start of each.
	content = bytes.ReplaceAll(content, []byte("\n\ufeff"), []byte("\n"))
	return bytes.TrimPrefix(content, []byte("\ufeff")), nil
}

// byteOrder knows UTF-16 by its mark, or else by the zero half of a first character that is ASCII.
func byteOrder(content []byte) (order unicode.Endianness, wide bool) {
	if len(content) < 2 {
		return order, false
	}
	switch a, b := content[0], content[1]; {
	case a == 0xff && b == 0xfe, a != 0 && b == 0:
		return unicode.LittleEndian, true
	case a == 0xfe && b == 0xff, a == 0 && b != 0:
		return unicode.BigEndian, true
	}
	return order, false
}
