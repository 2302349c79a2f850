package helper

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/frame"
)

const (
	// segmentSize is large because each segment costs Python a descriptor. Only the pages that are written take memory.
	segmentSize = 256 << 20
	// idleBytes bounds the blocks that are kept for reuse. Fresh pages cost more than converting a frame into them.
	idleBytes = 256 << 20
)

// segment is a file in memory that both processes map. It has no name, so it needs no room in /dev/shm,
// and the kernel frees it with its last mapping, however the processes end.
type segment struct {
	number int64
	file   *os.File
	data   []byte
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
	// current is the segment that new blocks are cut from, or nil.
	current *segment
	inUse   map[int64]*block
	idle    frame.Pool[int, *block]
	numbers int64
}

func newMemory() *memory {
	m := &memory{segments: map[int64]*segment{}, inUse: map[int64]*block{}}
	m.idle.Budget = idleBytes
	m.idle.Discard = func(b *block) {
		_ = unix.Madvise(b.bytes(), unix.MADV_REMOVE)
		m.drop(b)
	}
	return m
}

// allocate returns a block of at least that size, with arbitrary contents.
func (m *memory) allocate(size int) (*block, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	size = frame.RoundUp(size, os.Getpagesize())
	b, found := m.idle.TakeIf(func(idle int, _ *block) bool { return size <= idle && idle <= size+size/2 })
	if !found {
		if m.current == nil || m.current.used+size > len(m.current.data) {
			next, err := m.newSegment(max(size, segmentSize))
			if err != nil {
				return nil, fmt.Errorf("allocating %d MB for the frames: %w", size>>20, err)
			}
			m.setCurrent(next)
		}
		m.numbers++
		b = &block{m.numbers, m.current, m.current.used, size}
		m.current.used += size
		m.current.blocks++
	}
	m.inUse[b.number] = b
	return b, nil
}

func (m *memory) newSegment(size int) (_ *segment, err error) {
	// The kernel would grant any size, and then kill some process while it is filled.
	var host unix.Sysinfo_t
	if unix.Sysinfo(&host) == nil && uint64(size) > host.Totalram*uint64(host.Unit) {
		return nil, fmt.Errorf("%w; iterate, or read fewer or smaller frames at once", unix.ENOMEM)
	}
	m.numbers++
	s := &segment{number: m.numbers}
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
	m.segments[s.number] = s
	return s, nil
}

func newMemoryFile(name string) (*os.File, error) {
	descriptor, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	return os.NewFile(uintptr(descriptor), name), err
}

// giveBack ends the use of a block. One that may not be reused is left as it is, and so its segment takes no new blocks.
func (m *memory) giveBack(number int64, reuse bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.inUse[number]
	delete(m.inUse, number)
	if reuse {
		m.idle.Put(b.size, b, b.size)
		return
	}
	m.idle.Drain()
	m.setCurrent(nil)
	m.drop(b)
}

func (m *memory) setCurrent(s *segment) {
	old := m.current
	m.current = s
	m.closeIfUnused(old)
}

func (m *memory) drop(b *block) {
	b.segment.blocks--
	m.closeIfUnused(b.segment)
}

func (m *memory) closeIfUnused(s *segment) {
	if s != nil && s != m.current && s.blocks == 0 {
		_ = unix.Munmap(s.data)
		_ = s.file.Close()
		delete(m.segments, s.number)
	}
}

// announce lists the segments, and returns the file of the array's segment if Python has yet to get it.
func (m *memory) announce(a *array) (segments []int64, file *os.File) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if a != nil && !m.segments[a.Segment].announced {
		m.segments[a.Segment].announced, file = true, m.segments[a.Segment].file
	}
	return slices.AppendSeq([]int64{}, maps.Keys(m.segments)), file
}
