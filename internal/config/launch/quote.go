package launch

import (
	"regexp"
	"strings"
)

var (
	needsNoQuotes    = regexp.MustCompile(`^[[:alnum:]_.,:/%+=@-]+$`)
	needsBackslashes = regexp.MustCompile(`["\\]|\$\{|  `)
	escaped          = regexp.MustCompile(`[[:space:]"'\\{]`)
)

// Quote writes a value so that Parse and GStreamer read it back. So does gst-launch if the shell
// has cut the description at its spaces. Most values also survive being pasted into a shell.
func Quote(value string) string {
	switch {
	case needsNoQuotes.MatchString(value):
		return value
	case needsBackslashes.MatchString(value) && !strings.ContainsAny(value, "\r\n") && !strings.HasSuffix(value, `\`):
		// Without quotes, GStreamer would take the space after a last backslash for a part of the value.
		return escaped.ReplaceAllString(value, `\$0`)
	default:
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "${", `$\{`).Replace(value) + `"`
	}
}

// IsPlain reports whether a value needs no quotes, in a description or in a shell.
func IsPlain(value string) bool { return needsNoQuotes.MatchString(value) }

// CanRefer reports whether a link can refer to an element of that name.
func CanRefer(name string) bool { return plainName.MatchString(name) }
