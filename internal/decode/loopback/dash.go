package loopback

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	periodTag   = regexp.MustCompile(`<Period[\s>]`)
	templateTag = regexp.MustCompile(`<SegmentTemplate\s[^>]*>`)
	listStart   = regexp.MustCompile(`(<SegmentList[^>]*)\sstartNumber\s*=\s*["']\d*["']`)
	// statedLength is the whole video's or its period's, as an ISO 8601 duration.
	statedLength = regexp.MustCompile(`(\smediaPresentationDuration|<Period(?:\s[^>]*)?\sduration)\s*=\s*["']([^"']*)["']`)
	lengthPart   = regexp.MustCompile(`([\d.]+)([DHMS])`)
	digits       = regexp.MustCompile(`\d+`)
)

// mendManifest rewrites a finished DASH manifest so that FFmpeg asks for every fragment. Where the manifest
// gives their length and not their number, it also asks for some past the end, and spare is how many.
func mendManifest(text string) (mended string, spare int, err error) {
	if len(periodTag.FindAllStringIndex(text, 2)) > 1 {
		return "", 0, errors.New("the manifest has several periods, of which FFmpeg would read only one")
	}
	// FFmpeg takes this number for a place in the list, and leaves out the fragments before it.
	text = listStart.ReplaceAllString(text, "$1")
	// It also drops the fraction of a second from the length.
	var length float64
	text = statedLength.ReplaceAllStringFunc(text, func(found string) string {
		parts := statedLength.FindStringSubmatch(found)
		length = secondsOf(parts[2])
		return fmt.Sprintf(`%s="PT%.0fS"`, parts[1], math.Ceil(length))
	})
	for _, tag := range templateTag.FindAllString(text, -1) {
		if each := attribute(tag, "duration") / max(1, attribute(tag, "timescale")); each > 0 {
			// The stated length may be that of the sound, which goes on a little longer.
			surely := length - min(1, each/2)
			spare = max(spare, int(math.Ceil(math.Ceil(length)/each)+1-math.Ceil(surely/each)))
		}
	}
	return text, spare, nil
}

func secondsOf(duration string) (seconds float64) {
	for _, part := range lengthPart.FindAllStringSubmatch(duration, -1) {
		count, _ := strconv.ParseFloat(part[1], 64)
		seconds += count * []float64{86400, 3600, 60, 1}[strings.Index("DHMS", part[2])]
	}
	return seconds
}

var numberAttribute = regexp.MustCompile(`\s(\w+)\s*=\s*["'](\d+)["']`)

// attribute returns zero for one that the tag lacks.
func attribute(tag, name string) (value float64) {
	for _, found := range numberAttribute.FindAllStringSubmatch(tag, -1) {
		if found[1] == name {
			value, _ = strconv.ParseFloat(found[2], 64)
		}
	}
	return value
}

// overrun tells the fragments that are absent because the video has ended from those that are missing.
type overrun struct {
	spare  int
	absent []string
}

// excuses reports whether a fragment that is absent can be past the end.
func (o *overrun) excuses(location string) bool {
	if len(o.absent) < o.spare && !slices.Contains(o.absent, location) {
		o.absent = append(o.absent, location)
	}
	return slices.Contains(o.absent, location)
}

// isRefutedBy reports whether a fragment that exists comes after one that was excused.
func (o *overrun) isRefutedBy(location string) bool {
	return slices.ContainsFunc(o.absent, func(absent string) bool {
		later := len(location) > len(absent) || len(location) == len(absent) && location > absent
		return later && digits.ReplaceAllString(location, "0") == digits.ReplaceAllString(absent, "0")
	})
}
