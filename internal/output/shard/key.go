package shard

import (
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Key names a sample: its input's name, an underscore, and a serial that has no underscore
// or dot. Characters in the name that would confuse readers are escaped as %XX.
func Key(name, serial string) string {
	var key strings.Builder
	for at := 0; at < len(name); {
		r, size := utf8.DecodeRuneInString(name[at:])
		// webdataset skips __names__, and tar programs drop a leading slash.
		if r == '.' || r == '%' || r == utf8.RuneError || unicode.IsControl(r) || at == 0 && (r == '_' || r == '/') {
			for _, b := range []byte(name[at : at+size]) {
				fmt.Fprintf(&key, "%%%02X", b)
			}
		} else {
			key.WriteRune(r)
		}
		at += size
	}
	return key.String() + "_" + serial
}

// NameOf returns the name of the input that a key or a member is from.
func NameOf(member string) (name string, ok bool) {
	key := keyOf(member)
	end := strings.LastIndexByte(key, '_')
	if end < 0 {
		return "", false
	}
	name, err := url.PathUnescape(key[:end])
	return name, err == nil
}

func keyOf(member string) string {
	key, _, _ := strings.Cut(member, ".")
	return key
}
