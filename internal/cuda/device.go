//go:build cuda

package cuda

import (
	"fmt"
	"runtime"
	"sync"

	"gorgonia.org/cu"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
)

// Device is one GPU, through its primary context. It stays open until the
// process exits: tearing CUDA down at exit races with the driver's own handlers.
type Device struct {
	Name string
	// Memory is the card's size in bytes.
	Memory int64

	context     cu.CUContext
	idleBuffers frame.Pool[int, *Buffer]
	idlePinned  frame.Pool[int, *Pinned]
	idleStreams frame.Pool[struct{}, *Stream]

	mu       sync.Mutex
	drainers []func()
}

// Open returns the GPU with that ordinal.
var Open = backend.PerDevice(open)

func open(ordinal int) (*Device, error) {
	driver, err := Load()
	if err != nil {
		return nil, err
	}
	if ordinal >= driver.Devices {
		return nil, fmt.Errorf("there is no GPU %d: the driver sees %d", ordinal, driver.Devices)
	}
	d := &Device{}
	if err := d.retain(ordinal); err != nil {
		return nil, failed(fmt.Sprintf("opening GPU %d", ordinal), err)
	}
	d.idleBuffers.Budget, d.idleBuffers.Discard = int(d.Spare()), (*Buffer).destroy
	d.idlePinned.Budget, d.idlePinned.Discard = 512<<20, (*Pinned).destroy
	d.idleStreams.Budget, d.idleStreams.Discard = 256, (*Stream).destroy
	return d, nil
}

func (d *Device) retain(ordinal int) error {
	handle, err := cu.GetDevice(ordinal)
	if err != nil {
		return err
	}
	if d.Name, err = handle.Name(); err != nil {
		return err
	}
	if d.Memory, err = handle.TotalMem(); err != nil {
		return err
	}
	// NVDEC and nvJPEG have waits of their own, which spin a core by default. A context that
	// the host program has started keeps its flags.
	if _, active, err := handle.PrimaryCtxState(); err == nil && active == 0 {
		flags := cu.SchedBlockingSync
		if backend.Tuned.Spin {
			flags = cu.SchedSpin
		}
		_ = handle.SetPrimaryCtxFlags(flags)
	}
	d.context, err = handle.RetainPrimaryCtx()
	return err
}

// Spare is how many bytes may go to frames that are decoded ahead of their turn. As many stay
// pooled, because freeing memory can wait for the whole device.
func (d *Device) Spare() int64 { return d.Memory / 8 }

// PoolBudget is how many bytes may go to NVDEC's idle decoders, or to one kind of nvJPEG's states.
func (d *Device) PoolBudget() int { return int(min(d.Spare(), 4<<30)) }

// Do runs work with the device current. The current context belongs to a thread,
// so the goroutine is held on one meanwhile. Calls may nest. If the work fails on
// a fault that poisons the process, backend.Poisoned says so by the time that Do returns.
func (d *Device) Do(work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cu.PushCurrentCtx(d.context); err != nil {
		return failed("selecting the GPU", err)
	}
	defer func() { _, _ = cu.PopCurrentCtx() }()
	err := work()
	if err != nil {
		d.lookForFault()
	}
	return err
}

// Cleanup runs a teardown, which has nobody to report to, with the device current.
// If the device cannot be selected it tries once more, since what it skips is leaked.
func (d *Device) Cleanup(teardown func()) {
	work := func() error {
		teardown()
		return nil
	}
	if d.Do(work) != nil {
		_ = d.Do(work)
	}
}

// OnDrain registers an engine's pool with Drain.
func (d *Device) OnDrain(drain func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.drainers = append(d.drainers, drain)
}

// Drain gives everything that idles in the device's pools back to the driver.
func (d *Device) Drain() {
	d.mu.Lock()
	drainers := d.drainers
	d.mu.Unlock()
	for _, drain := range drainers {
		drain()
	}
	d.idleBuffers.Drain()
	d.idlePinned.Drain()
	d.idleStreams.Drain()
}
