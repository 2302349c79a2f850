//go:build cuda

package cuda

import "github.com/framepipe/framepipe/internal/backend"

// sticky are the results after which every call fails. They are numbers because older headers lack some.
var sticky = map[int]bool{
	214: true, // ECC_UNCORRECTABLE
	220: true, // NVLINK_UNCORRECTABLE
	226: true, // CONTAINED
	700: true, // ILLEGAL_ADDRESS
	702: true, // LAUNCH_TIMEOUT
	710: true, // ASSERT
	714: true, // HARDWARE_STACK_ERROR
	715: true, // ILLEGAL_INSTRUCTION
	716: true, // MISALIGNED_ADDRESS
	717: true, // INVALID_ADDRESS_SPACE
	718: true, // INVALID_PC
	719: true, // LAUNCH_FAILED
	721: true, // TENSOR_MEMORY_LEAK
	810: true, // MPS_CLIENT_TERMINATED
	911: true, // EXTERNAL_DEVICE
}

// lookForFault asks the current context whether a fault lies behind a failure: nvJPEG and
// NVDEC have codes of their own, which do not tell. After a fault, even a wait for an idle stream fails.
func (d *Device) lookForFault() {
	if backend.Poisoned() != nil {
		return
	}
	if s, err := d.TakeStream(); err == nil {
		_ = s.Wait()
		s.Release()
	}
}
