package live

import (
	"regexp"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
)

var (
	// commonEnding matches a last segment that names one of a camera's streams, and not the camera.
	commonEnding = regexp.MustCompile(`(?i)^(main|sub|live|video)?[-_]?(stream|live|video|main|sub|index|playlist|master|media|mjpe?g|h26[45]|snapshot)[-_]?\d{0,2}$`)
	// channel matches a query parameter whose value is too short to be a secret.
	channel = regexp.MustCompile(`^[A-Za-z_]+=\d{1,3}$`)

	tidyName = strings.NewReplacer(address.Hidden, "", ":", "-", "=", "", "[", "", "]", "")
)

// longestName leaves room for the rest of a file's name.
const longestName = 100

// candidateNames returns what a camera could be called, from the shortest name to the fullest. None holds a secret.
func candidateNames(url string) (names []string) {
	stem := address.Name(url)
	_, rest, _ := strings.Cut(address.Redact(address.WithoutLogin(url)), "://")
	rest, _, _ = strings.Cut(rest, "?")
	rest = strings.TrimSuffix(rest, "/"+address.Hidden) // a stream key
	segments := strings.FieldsFunc(rest, func(r rune) bool { return r == '/' })
	var channels []string
	if _, query, found := strings.Cut(address.Unsigned(url), "?"); found {
		channels = slices.DeleteFunc(strings.Split(query, "&"), func(p string) bool { return !channel.MatchString(p) })
	}
	add := func(before, after []string) {
		parts := slices.Concat(before, []string{stem}, after)
		if name := tidyName.Replace(strings.Join(parts, "-")); len(name) <= longestName && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(segments) < 3 || !commonEnding.MatchString(stem) {
		names = append(names, stem)
	}
	if len(segments) < 2 { // the stem is the host
		add(nil, channels)
		return names
	}
	server, folders := segments[0], segments[1:len(segments)-1]
	host := server
	if colon := strings.LastIndex(server, ":"); colon > strings.LastIndex(server, "]") {
		host = server[:colon]
	}
	for first := len(folders) - 1; first >= 0; first-- {
		add(folders[first:], nil)
	}
	if len(channels) > 0 {
		add(nil, channels)
	}
	add([]string{host}, nil)
	add([]string{server}, nil)
	add(slices.Concat([]string{host}, folders), channels)
	add(slices.Concat([]string{server}, folders), channels)
	return names
}
