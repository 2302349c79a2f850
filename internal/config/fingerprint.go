package config

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/property"
)

// Fingerprint returns 16 hexadecimal digits that stand for what the stages write, wherever
// the output folder is. Records keep it, so a change to how it is made redoes users' work.
func (p *Pipeline) Fingerprint(output string) string {
	hash := sha256.New()
	describeStages(hash, p.Stages, output)
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// JPEGFingerprint turns the pipeline's fingerprint into that for an input of JPEG pictures. The two
// differ if nvJPEG decodes them, because its pixels differ from libavcodec's.
func (p *Pipeline) JPEGFingerprint(fingerprint string) string {
	if request, has := p.Stages[0].Backend(); !has || request.Choice != backend.GPU {
		return fingerprint
	}
	hash := sha256.Sum256([]byte(fingerprint + " nvjpeg"))
	return fmt.Sprintf("%x", hash[:8])
}

func describeStages(to io.Writer, stages []Stage, output string) {
	write := func(format string, arguments ...any) { _, _ = fmt.Fprintf(to, format, arguments...) }
	for _, stage := range stages {
		write("stage %s\n", stage.Element.Name)
		if stage.WritesFrames() { // the manifest has a sink's name
			write("name %s\n", stage.Name)
		}
		if !slices.Equal(stage.FedBy(), chained) {
			write("links %d\n", len(stage.Links))
		}
		for _, link := range stage.Links {
			write("link %d %q %q\n", link.Back, link.FromPad, link.ToPad)
		}
		for _, name := range slices.Sorted(slices.Values(stage.setNames())) {
			if text, counts := stage.fingerprintText(name, output); counts {
				write("%s %d %s\n", name, len(text), text)
			}
		}
		if stage.mayGiveClips() {
			// The first release chose other clips, which must not be mixed with these.
			write("clips 2\n")
		}
		for _, branch := range stage.Branches {
			write("(\n")
			describeStages(to, branch, output)
			write(")\n")
		}
	}
}

// fingerprintText returns a value as it is hashed. Our elements' defaults do not count, so that
// adding a property changes no fingerprint.
func (s Stage) fingerprintText(name, output string) (text string, counts bool) {
	spec, _ := s.Element.Property(name)
	text = s.marked(name)
	if !s.Element.Stock && (spec.Effect == property.Tuning || !s.fromRow(name) && spec.Same(text, spec.Default)) {
		return "", false
	}
	if spec.IsTemplate || s.Element.Stock && spec.Kind == property.KindText {
		text = withoutOutput(text, escapeIf(spec.IsTemplate, output))
	}
	return text, true
}

// withoutOutput replaces the output folder at the start of a path with a mark.
func withoutOutput(text, output string) string {
	const mark = "\x00\x00"
	rest, found := strings.CutPrefix(text, output)
	switch next, _ := utf8.DecodeRuneInString(rest); {
	case !found || output == "":
		return text
	case rest == "" || next == '/' || strings.HasSuffix(output, "/"):
		return mark + "/" + strings.TrimLeft(rest, "/")
	case unicode.IsLetter(next) || unicode.IsDigit(next) || output == ".": // outer/ is not in out, nor ../ in .
		return text
	}
	return mark + rest
}
