package playlist

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Size is what a playlist says of a stream's. Either part is zero if it does not say.
type Size struct{ pixels, bandwidth int64 }

// Compare goes by the pixels, and then by the bandwidth.
func (s Size) Compare(other Size) int {
	return cmp.Or(cmp.Compare(s.pixels, other.pixels), cmp.Compare(s.bandwidth, other.bandwidth))
}

// Variants are the first so many of an HLS master playlist's playlists that may hold video.
type Variants struct {
	Count int
	// LargestFirst sorts them. Otherwise they keep their order, so their video streams keep their numbers.
	LargestFirst bool
}

const variantTag, renditionTag = "#EXT-X-STREAM-INF:", "#EXT-X-MEDIA:"

// Keep cuts a master playlist down to the variants, and reports whether there were more.
func (v Variants) Keep(text string) (_ string, more bool) {
	if v.LargestFirst && strings.Contains(text, variantTag) {
		text = largestFirst(text)
	}
	var kept strings.Builder
	count, skipsURL := v.Count, false
	for line := range strings.Lines(text) {
		variant, rendition := strings.HasPrefix(line, variantTag), strings.HasPrefix(line, renditionTag)
		switch {
		case rendition && !strings.Contains(line, "TYPE=VIDEO"):
			continue
		case rendition && strings.Contains(line, "URI="), variant:
			// With no variant, FFmpeg would not read the renditions.
			count--
			if count < 0 && (rendition || strings.Contains(kept.String(), variantTag)) {
				more, skipsURL = true, variant
				continue
			}
		case skipsURL && isURL(line):
			skipsURL = false
			continue
		}
		kept.WriteString(line)
	}
	return kept.String(), more
}

// Join is where a segment of an HLS playlist follows another.
type Join struct {
	// Seconds is the sum of the lengths that the playlist gives the segments before it.
	Seconds float64
	// Tagged is set where the playlist says that the timestamps may jump.
	Tagged bool
}

// Joins returns those of a media playlist.
func Joins(text string) (joins []Join) {
	var next Join
	var length float64
	for line := range strings.Lines(text) {
		stated, isLength := strings.CutPrefix(line, "#EXTINF:")
		switch {
		case isLength:
			stated, _, _ = strings.Cut(stated, ",")
			length, _ = strconv.ParseFloat(strings.TrimSpace(stated), 64)
		case strings.TrimSpace(line) == "#EXT-X-DISCONTINUITY":
			next.Tagged = true
		case isURL(line):
			if next.Seconds > 0 {
				joins = append(joins, next)
			}
			next = Join{Seconds: next.Seconds + length}
		}
	}
	return joins
}

func isURL(line string) bool { return !strings.HasPrefix(line, "#") && strings.TrimSpace(line) != "" }

// largestFirst puts the renditions last, as they are only other views of a variant.
func largestFirst(text string) string {
	type variant struct {
		Size
		lines string
	}
	var variants []variant
	var sorted, renditions strings.Builder
	var tag string
	for line := range strings.Lines(text + "\n") {
		switch {
		case strings.HasPrefix(line, variantTag):
			tag = line
		case strings.HasPrefix(line, renditionTag):
			renditions.WriteString(line)
		case tag != "" && isURL(line):
			variants, tag = append(variants, variant{sizeOf(tag), tag + line}), ""
		default:
			sorted.WriteString(line)
		}
	}
	slices.SortStableFunc(variants, func(a, b variant) int { return b.Compare(a.Size) })
	for _, v := range variants {
		sorted.WriteString(v.lines)
	}
	return sorted.String() + renditions.String()
}

var (
	resolution = regexp.MustCompile(`[:,]\s*RESOLUTION="?(\d+)[xX](\d+)`)
	bandwidth  = regexp.MustCompile(`[:,]\s*BANDWIDTH="?(\d+)`)
)

func sizeOf(tag string) Size {
	number := func(attribute *regexp.Regexp, part int) (n int64) {
		if found := attribute.FindStringSubmatch(tag); found != nil {
			n, _ = strconv.ParseInt(found[part], 10, 32)
		}
		return n
	}
	return Size{number(resolution, 1) * number(resolution, 2), number(bandwidth, 1)}
}
