package playlist

import "strings"

// FirstVariants cuts an HLS master playlist down to so many of the playlists that may hold video, and reports
// whether there were more. Those that stay keep their order, so their video streams keep their numbers.
func FirstVariants(text string, count int) (_ string, more bool) {
	var kept strings.Builder
	skipsURL := false
	for line := range strings.Lines(text) {
		variant, rendition := strings.HasPrefix(line, "#EXT-X-STREAM-INF:"), strings.HasPrefix(line, "#EXT-X-MEDIA:")
		switch {
		case rendition && !strings.Contains(line, "TYPE=VIDEO"):
			continue
		case rendition && strings.Contains(line, "URI="), variant:
			// With no variant, FFmpeg would not read the renditions.
			if count--; count < 0 && (rendition || strings.Contains(kept.String(), "#EXT-X-STREAM-INF:")) {
				more, skipsURL = true, variant
				continue
			}
		case skipsURL && !strings.HasPrefix(line, "#") && strings.TrimSpace(line) != "":
			skipsURL = false
			continue
		}
		kept.WriteString(line)
	}
	return kept.String(), more
}
