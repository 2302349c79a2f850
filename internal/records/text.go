package records

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Text is a name or path, which need not be UTF-8. In JSON a stray byte is a lone
// surrogate from \udc80 to \udcff, which is how Python spells such a file's name.
type Text string

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	out, start := append(make([]byte, 0, len(t)+2), '"'), 0
	if !strings.ContainsFunc(string(t), func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(out, t...), '"'), nil
	}
	flush := func(end int) {
		quoted, _ := json.Marshal(string(t[start:end]))
		out = append(out, quoted[1:len(quoted)-1]...)
	}
	for i, r := range t {
		if _, size := utf8.DecodeRuneInString(string(t[i:])); r == utf8.RuneError && size == 1 {
			flush(i)
			out, start = fmt.Appendf(out, `\udc%02x`, t[i]), i+1
		}
	}
	flush(len(t))
	return append(out, '"'), nil
}

// escapes are a surrogate pair, a stray byte, and the start of any other.
var escapes = regexp.MustCompile(`(?i)\\(?:ud[89ab]..\\ud[c-f]..|udc([89a-f][0-9a-f])|.)`)

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(quoted []byte) error {
	if quoted[0] != '"' {
		return fmt.Errorf("%s is not a string", quoted)
	}
	inner := quoted[1 : len(quoted)-1]
	if !bytes.ContainsRune(inner, '\\') {
		*t = Text(inner)
		return nil
	}
	var out []byte
	start := 0
	flush := func(end int) {
		var piece string
		_ = json.Unmarshal(fmt.Appendf(nil, `"%s"`, inner[start:end]), &piece)
		out = append(out, piece...)
	}
	for _, at := range escapes.FindAllSubmatchIndex(inner, -1) {
		if at[2] >= 0 {
			flush(at[0])
			stray, _ := strconv.ParseUint(string(inner[at[2]:at[3]]), 16, 8)
			out, start = append(out, byte(stray)), at[1]
		}
	}
	flush(len(inner))
	*t = Text(out)
	return nil
}
