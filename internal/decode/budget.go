package decode

import (
	"time"

	"github.com/framepipe/framepipe/internal/backend"
)

// budgets bound what one reader holds, in bytes. Past them it waits, or reads or
// decodes again; its frames stay the same.
type budgets struct {
	// recentPackets are kept from the scan. Most clips fit whole.
	recentPackets int
	// fedPackets wait for the decoders on the CPU, or for each one on a GPU.
	fedPackets int
	// recentFrames are kept from decoding to count. A short clip at a low resolution fits.
	recentFrames int
	// heldFrames wait in one run for the clips that share them.
	heldFrames int
	// lane is how far each decoder may get ahead of the reader. Runs that share a GPU's
	// engines are bounded by its memory instead.
	lane map[backend.Choice]int
	// readOver is the longest way through a file that is quicker to read than to seek.
	readOver int64

	// fetched is kept of a remote file, and readAhead of it is asked for before it is needed, in
	// requests of leastFetch to mostFetch.
	fetched, readAhead, leastFetch, mostFetch int64
	// A file of up to wholeObject gets no excerpt, nor does one of which that would cost more than
	// excerptShare. A small request takes as long as requestCost would.
	wholeObject, requestCost int64
	excerptShare             float64
}

var budget = budgets{
	recentPackets: 32 << 20, fedPackets: 64 << 20, recentFrames: 32 << 20, heldFrames: 256 << 20, readOver: 1 << 20,
	fetched: 24 << 20, readAhead: 8 << 20, leastFetch: 64 << 10, mostFetch: 2 << 20, wholeObject: 4 << 20, requestCost: 32 << 10, excerptShare: 0.75,
	lane: map[backend.Choice]int{backend.CPU: 48 << 20, backend.GPU: 256 << 20},
}

// liveBudget bounds what one live reader holds.
var liveBudget = struct {
	// queuedPackets is the bytes that wait for the decoder, and lag how long they may.
	// A playlist's come a segment at a time.
	queuedPackets    int
	lag, playlistLag time.Duration
	// replayPackets is the bytes that are kept since the last key frame.
	replayPackets int
	// clipFrames is the bytes that wait for their clips to be whole.
	clipFrames int
}{queuedPackets: 32 << 20, lag: 5 * time.Second, playlistLag: 30 * time.Second, replayPackets: 32 << 20, clipFrames: 1 << 30}
