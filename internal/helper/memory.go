package helper

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/frame"
)

const (
	// segmentSize is large because each segment costs Python a descriptor. Only the pages that are written take memory.
	segmentSize = 256 << 20
	// gpuSegmentSize is small because all of it takes memory while any block is held. A page is left for the stamp.
	gpuSegmentSize = 32<<20 - 4096
	// idleBytes bounds the blocks that are kept for reuse. Fresh pages cost more than converting a frame into them.
	idleBytes = 256 << 20
)

// device is whose memory a block is in: the ordinal of a GPU, or host.
type device int

const host device = -1

// segment is a file in memory that both processes map. It has no name, so it needs no room in /dev/shm,
// and it is freed with its last mapping, however the processes end.
type segment struct {
	number int64
	device device
	size   int
	file   *os.File
	// A segment has one of these two.
	data []byte
	gpu  *gpuMemory
	// used is where the next block would begin, and blocks counts those that are in use or idle.
	used, blocks int
	announced    bool
}

// block is the part of a segment that holds one array.
type block struct {
	number       int64
	segment      *segment
	offset, size int
}

func (b *block) bytes() []byte { return b.segment.data[b.offset:][:b.size] }

// memory hands out blocks, which Python gives back once it has dropped their arrays.
type memory struct {
	mu       sync.Mutex
	segments map[int64]*segment
	// current has the segment that new blocks are cut from, for each device that has one.
	current map[device]*segment
	inUse   map[int64]*block
	idle    frame.Pool[int, *block]
	numbers int64
}

func newMemory() *memory {
	m := &memory{segments: map[int64]*segment{}, current: map[device]*segment{}, inUse: map[int64]*block{}}
	m.idle.Budget = idleBytes
	m.idle.Discard = func(b *block) {
		if b.segment.device == host {
			_ = unix.Madvise(b.bytes(), unix.MADV_REMOVE)
		}
		m.drop(b)
	}
	return m
}

// allocate returns a block of at least that size, with arbitrary contents.
func (m *memory) allocate(on device, size int) (*block, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	size = frame.RoundUp(size, os.Getpagesize())
	b, found := m.idle.TakeIf(func(idle int, b *block) bool { return b.segment.device == on && size <= idle && idle <= size+size/2 })
	if !found {
		s := m.current[on]
		if s == nil || s.used+size > s.size {
			var err error
			if s, err = newSegment(on, size); err != nil {
				return nil, fmt.Errorf("allocating %d MB for the frames: %w", frame.RoundUp(size, 1<<20)>>20, err)
			}
			m.numbers++
			s.number, m.segments[m.numbers], m.current[on] = m.numbers, s, s
		}
		m.numbers++
		b = &block{m.numbers, s, s.used, size}
		s.used += size
		s.blocks++
	}
	m.inUse[b.number] = b
	return b, nil
}

// newSegment makes a segment with room for a block of that size.
func newSegment(on device, size int) (*segment, error) {
	if on == host {
		return newHostSegment(max(size, segmentSize))
	}
	size = max(size, gpuSegmentSize)
	gpu, err := newGPUMemory(int(on), size)
	if err != nil {
		return nil, err
	}
	return &segment{device: on, size: size, file: gpu.File, gpu: gpu}, nil
}

func newHostSegment(size int) (_ *segment, err error) {
	// The kernel would grant any size, and then kill some process while it is filled.
	var system unix.Sysinfo_t
	if unix.Sysinfo(&system) == nil && uint64(size) > system.Totalram*uint64(system.Unit) {
		return nil, fmt.Errorf("%w; iterate, or read fewer or smaller frames at once", unix.ENOMEM)
	}
	s := &segment{device: host, size: size}
	if s.file, err = newMemoryFile("framepipe frames"); err != nil {
		return nil, err
	}
	if err = s.file.Truncate(int64(size)); err == nil {
		s.data, err = unix.Mmap(int(s.file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		_ = s.file.Close()
		return nil, err
	}
	return s, nil
}

func newMemoryFile(name string) (*os.File, error) {
	descriptor, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	return os.NewFile(uintptr(descriptor), name), err
}

// giveBack ends the use of a block.
func (m *memory) giveBack(number int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.inUse[number]
	delete(m.inUse, number)
	m.idle.Put(b.size, b, b.size)
}

// drop forgets a block, and closes its segment if it was the last.
func (m *memory) drop(b *block) {
	s := b.segment
	if s.blocks--; s.blocks > 0 {
		return
	} else if s.device == host {
		_ = unix.Munmap(s.data)
	} else {
		s.gpu.Close()
	}
	_ = s.file.Close()
	delete(m.segments, s.number)
	if m.current[s.device] == s {
		delete(m.current, s.device)
	}
}

// announce lists the segments that may get further arrays, and returns the file of the array's segment if Python has yet to get it.
func (m *memory) announce(a *array) (segments []int64, file *os.File) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if a != nil && !m.segments[a.Segment].announced {
		m.segments[a.Segment].announced, file = true, m.segments[a.Segment].file
	}
	segments = []int64{}
	for number, s := range m.segments {
		// A larger segment is one block, which is never reused. Python must not keep it once its array is gone.
		if s.size <= max(segmentSize, idleBytes) {
			segments = append(segments, number)
		}
	}
	return segments, file
}
