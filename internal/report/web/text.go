package web

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// legible writes the bytes that are not UTF-8 as \xNN. Names come from file names, and
// with one replacement character for all, two of them could become the same.
func legible(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, text[0])
		} else {
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}
