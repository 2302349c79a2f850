package file

import (
	"errors"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/index"
)

// A file whose every frame is wanted is split into runs only to fill a GPU's engines.
const (
	// minSplitRun is the fewest frames that are worth a parser and a drain of their own.
	minSplitRun = 48
	// minSplitFile is the fewest that are worth creating a second decoder for.
	minSplitFile = 4 * minSplitRun
	// maxSplitGOP bounds the reading ahead. A longer GOP is decoded as it is read.
	maxSplitGOP = maxRunPackets - 2*minSplitRun
)

// worthSplitting reports whether to decode a file on several of a GPU's engines. A remote file is not split, since a long
// GOP's packets would be read twice. Nor is one with an early end, since reading ahead could find damage beyond it.
func (r *Reader) worthSplitting(d *codec.Decoders) bool {
	claimed := r.stream.Duration / max(1, r.Rate().Period())
	return d.Share != nil && d.Share.Engines() > 1 && d.Threads > 1 && !r.unsplit && !r.DecodesAll && r.Sample.End == nil &&
		!r.input.IsRemote() && (claimed <= 0 || claimed >= minSplitFile)
}

// staysInRun reports whether a frame of a split file is better left to the run before it.
func (p *plan) staysInRun(x *index.Index, info index.Frame) bool {
	if x.MaxGOP == 0 {
		return false
	}
	fits := int(x.Decoders.Share.Memory()/codec.MaxDecoders)/x.FrameBytes - codec.SurfacesPerDecoder
	// A run that began anywhere but at an entry would decode again what comes before it.
	return len(p.wanted) < min(minSplitRun, fits) || !info.Range.Decoded && info.Packet != info.Origin
}

// mayComeOfSplitting reports whether splitting may have caused an error, so that one decoder that reads straight through
// may yet succeed.
func mayComeOfSplitting(cause error) bool {
	_, surprise := errors.AsType[index.Unpredictable](cause)
	_, fault := errors.AsType[codec.GPUError](cause)
	return surprise || fault && !errors.Is(cause, libav.ErrDamaged)
}
