package web

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// legible writes the bytes that are not UTF-8 as \xNN. Names come from file names, and
// with one replacement character for all, two of them could become the same.
func legible(text string) string {
	var out strings.Builder
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			fmt.Fprintf(&out, `\x%02x`, text[i])
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
