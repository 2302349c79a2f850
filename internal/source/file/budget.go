package file

import "github.com/framepipe/framepipe/internal/backend"

// budgets bound what one reader holds, in bytes. Past them it waits or decodes again, and its frames stay the same.
type budgets struct {
	// fedPackets wait for the decoders on the CPU, or for each one on a GPU.
	fedPackets int
	// heldFrames wait in one run for the clips that share them.
	heldFrames int
	// ahead is how far each decoder may get ahead of the reader. Runs that share a GPU's
	// engines are bounded by its memory instead.
	ahead map[backend.Choice]int
}

var budget = budgets{fedPackets: 64 << 20, heldFrames: 256 << 20, ahead: map[backend.Choice]int{backend.CPU: 48 << 20, backend.GPU: 256 << 20}}
