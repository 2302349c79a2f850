package probe

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// shownKeyframes is how many indices the text lists; the JSON has them all.
const shownKeyframes = 10

// Text lays the streams out for people.
func (r *Report) Text() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	several := slices.ContainsFunc(r.Streams, func(s Stream) bool { return s.Number != nil && !s.Main })
	for _, s := range r.Streams {
		if s.Number == nil {
			_, _ = fmt.Fprintf(table, "  %s: %s\n", s.Kind, s.Codec)
			continue
		}
		_, _ = fmt.Fprintf(table, "  video stream %d: %s%s\n", *s.Number, s.Codec, note(s.Main && several, ", read unless stream is set"))
		for _, row := range s.rows(r.Live) {
			if row[1] != "" {
				_, _ = fmt.Fprintf(table, "    %s\t%s\n", row[0], row[1])
			}
		}
	}
	_ = table.Flush()
	return text.String()
}

func (s Stream) rows(live bool) [][2]string {
	if s.Video == nil {
		return [][2]string{{"error", s.Error}}
	}
	c, keys := s.Color, fmt.Sprint(s.Keyframes[:min(len(s.Keyframes), shownKeyframes)])
	frames := fmt.Sprintf("%d in %.3f s, %.3f a second", s.Frames, s.Duration, s.FPS)
	if live {
		frames = "live" + note(s.FPS > 0, fmt.Sprintf(", %.3f a second", s.FPS))
	}
	return [][2]string{
		{"picture", fmt.Sprintf("%dx%d %s", s.Width, s.Height, s.PixelFormat) +
			note(s.PixelAspect != "1:1", ", pixels "+s.PixelAspect) + note(s.Interlaced, ", interlaced")},
		{"frames", frames},
		{"key frames", note(!live, fmt.Sprint(len(s.Keyframes))) +
			note(len(s.Keyframes) > 0, ", at "+strings.Trim(keys, "[]")) + note(len(s.Keyframes) > shownKeyframes, " ...")},
		{"colour", fmt.Sprintf("%s%s, %s range, %s primaries, %s transfer%s",
			c.Matrix, note(c.Guessed, " (untagged)"), c.Range, c.Primaries, c.Transfer, note(c.HDR, ", HDR"))},
		{"rotation", note(s.Mirrored, "mirrored, then ") + fmt.Sprint(s.Rotation, " degrees") + note(s.Rotation != 0, " clockwise")},
		{"decoder", fmt.Sprintf("%s (%s)", s.Decoder, s.Backend) + note(s.Reason != "", ": "+s.Reason)},
		{"damage", s.Damage},
	}
}

func note(applies bool, text string) string {
	if !applies {
		return ""
	}
	return text
}
