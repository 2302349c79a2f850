package file

import (
	"errors"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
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

// worthSplitting leaves out remote files, since a long GOP's packets are read twice, and an early
// end, since reading ahead could find damage beyond it.
func (r *Reader) worthSplitting(d *codec.Decoders) bool {
	claimed := r.stream.Duration / max(1, r.Rate().Period())
	return d.Share != nil && d.Share.Engines() > 1 && d.Threads > 1 && !r.unsplit && !r.Straight && r.Sample.End == nil &&
		!r.input.IsRemote() && (claimed <= 0 || claimed >= minSplitFile)
}

func (x *index) isSplit() bool { return x.packets.longest > 0 }

// staysInRun reports whether a frame of a split file is better left to the run before it.
func (x *index) staysInRun(g *plan, m frameInfo) bool {
	if !x.isSplit() {
		return false
	}
	fits := int(x.decoders.Share.Memory()/codec.MaxDecoders)/x.largest - codec.SurfacesPerDecoder
	// A run that began anywhere but at an entry would decode again what comes before it.
	return len(g.wanted) < min(minSplitRun, fits) || m.decodedRange == nil && m.packet != m.origin
}

// mayComeOfSplitting reports whether one decoder that reads straight through may yet succeed.
func mayComeOfSplitting(cause error) bool {
	_, surprise := errors.AsType[unpredictable](cause)
	_, fault := errors.AsType[codec.GPUError](cause)
	return surprise || fault && !errors.Is(cause, libav.ErrDamaged)
}
