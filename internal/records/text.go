package records

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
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

// escapes matches one JSON escape, or the two of a surrogate pair. strayByte matches those that MarshalJSON adds.
var escapes, strayByte = regexp.MustCompile(`(?i)\\(?:ud[89ab]..\\ud[c-f]..|u....|.)`), regexp.MustCompile(`(?i)^\\udc[89a-f]`)

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(quoted []byte) error {
	if quoted[0] != '"' {
		return fmt.Errorf("%s is not a string", quoted)
	}
	text := string(quoted[1 : len(quoted)-1])
	if strings.Contains(text, `\`) {
		text = escapes.ReplaceAllStringFunc(text, unescape)
	}
	*t = Text(text)
	return nil
}

func unescape(escape string) (text string) {
	if strayByte.MatchString(escape) {
		stray, _ := hex.DecodeString(escape[len(`\udc`):])
		return string(stray)
	}
	_ = json.Unmarshal([]byte(`"`+escape+`"`), &text)
	return text
}
