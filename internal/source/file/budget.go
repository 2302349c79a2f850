package file

import "github.com/framepipe/framepipe/internal/backend"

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
	// ahead is how far each decoder may get ahead of the reader. Runs that share a GPU's
	// engines are bounded by its memory instead.
	ahead map[backend.Choice]int
	// readOver is the longest way through a file that is quicker to read than to seek.
	readOver int64

	// A file of up to wholeObject gets no excerpt, nor does one of which that would cost more than
	// sparseShare. A small request takes as long as requestCost would.
	wholeObject, requestCost int64
	sparseShare              float64
}

var budget = budgets{
	recentPackets: 32 << 20, fedPackets: 64 << 20, recentFrames: 32 << 20, heldFrames: 256 << 20, readOver: 1 << 20,
	wholeObject: 4 << 20, requestCost: 32 << 10, sparseShare: 0.75,
	ahead: map[backend.Choice]int{backend.CPU: 48 << 20, backend.GPU: 256 << 20},
}
