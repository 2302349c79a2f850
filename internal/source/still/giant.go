package still

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/storage"
)

// Giant is a PNG or BMP file that is too large to be handled as a video.
// Only Progress may be called beside its other methods.
type Giant struct {
	Header
	name string
	// release gives back the memory that has been set aside, if any.
	release func()

	// waited is how long Read has waited for memory.
	waited atomic.Int64
	// share is how much of the picture has been read, as the bits of a float64.
	share atomic.Uint64
}

// Examine reads the header of a giant, by path or s3:// URL. For anything else it returns
// nil, also for a path that cannot be read: the usual decoder says why.
func Examine(ctx context.Context, name string) (*Giant, error) {
	if !mayBeGiant(ctx, name) {
		return nil, nil
	}
	file, err := storage.Open(ctx, name)
	if err != nil && storage.IsRemote(name) {
		return nil, err
	} else if err != nil {
		return nil, nil
	}
	defer func() { _ = file.Close() }()
	buffered := bufio.NewReader(file)
	start, _ := buffered.Peek(signatureSize)
	width, height := claimedSize(start)
	if !frame.IsGiant(width, height) {
		return nil, nil
	} else if err := frame.CheckStillSize(width, height); err != nil {
		return nil, err
	}
	d, err := readHeader(buffered)
	if err != nil {
		return nil, err
	}
	h := d.header()
	if h.unsupported == nil {
		return &Giant{Header: *h, name: name}, nil
	} else if max(width, height) <= frame.MaxSide {
		return nil, nil
	}
	return nil, fmt.Errorf("a %dx%d picture is outside the limit of %d pixels a side, since %w; save it as a plain PNG or BMP",
		width, height, frame.MaxSide, h.unsupported)
}

// mayBeGiant spares a remote video a request, and keeps off pipes, which have no size and may block.
func mayBeGiant(ctx context.Context, name string) bool {
	if storage.IsRemote(name) {
		extension := strings.ToLower(path.Ext(name))
		return extension == ".png" || extension == ".bmp"
	} else if address.IsURL(name) {
		return false
	}
	info, err := storage.Stat(ctx, name)
	return err == nil && info.Size >= signatureSize
}

// Choose settles that the CPU decodes the giant, or says why it must not.
func (g *Giant) Choose(stage *backend.Stage) error {
	if stage.WantsGPU() {
		if err := stage.LeaveGPU(errors.New("NVDEC does not decode " + g.Codec)); err != nil {
			return err
		}
	}
	stage.Used(backend.CPU)
	return nil
}

// Read decodes the picture, and completes the header. First it waits until the process has
// memory for it, which stays set aside until Close. Giants of one owner never wait for each other.
func (g *Giant) Read(ctx context.Context, owner uintptr) (*frame.Picture, error) {
	if err := g.reserve(ctx, owner); err != nil {
		return nil, err
	}
	file, err := storage.Open(ctx, g.name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return g.decode(ctx, bufio.NewReaderSize(file, 256<<10))
}

func (g *Giant) decode(ctx context.Context, file io.Reader) (*frame.Picture, error) {
	d, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	h := d.header()
	if h.unsupported != nil || h.Width != g.Width || h.Height != g.Height || memoryFor(h.Shape) != memoryFor(g.Shape) {
		return nil, errors.New("the file changed while it was read")
	}
	picture, err := frame.NewPicture(h.Shape)
	if err != nil {
		return nil, err
	}
	err = d.decode(picture, func(share float64) error {
		g.share.Store(math.Float64bits(share))
		return ctx.Err()
	})
	if err != nil {
		picture.Release()
		return nil, truncation(err)
	}
	g.Header, picture.Format, picture.Still = *h, h.Format, new(h.Still)
	return picture, nil
}

func (g *Giant) reserve(ctx context.Context, owner uintptr) error {
	all, err := processBudget()
	if err != nil || g.release != nil {
		return err
	}
	needed := memoryFor(g.Shape)
	if needed > all.size {
		return fmt.Errorf("a %dx%d picture needs up to %d MB of memory, and the limit is %d MB; %s=%[3]d allows it",
			g.Width, g.Height, frame.RoundUp(needed, megabyte)/megabyte, all.size/megabyte, MemoryVariable)
	}
	const pause = 20 * time.Millisecond
	for !all.take(owner, needed) {
		if err := ctx.Err(); err != nil {
			return err
		}
		time.Sleep(pause)
		g.waited.Add(int64(pause))
	}
	g.release = func() { all.give(owner, needed) }
	frame.DrainBlocks() // the budget has no room for them
	return nil
}

// Progress is the share of the picture that has been read. It also creeps up during the
// wait for memory, which would otherwise pass for a hang.
func (g *Giant) Progress() float64 {
	const waitingShare = 0.01
	waited := time.Duration(g.waited.Load())
	crept := waitingShare * float64(waited) / float64(waited+time.Minute)
	return crept + (1-crept)*math.Float64frombits(g.share.Load())
}

// Close gives the giant's memory to others. Its pictures should have been released.
func (g *Giant) Close() {
	if g.release != nil {
		g.release()
		g.release = nil
	}
}

// MemoryVariable names the environment variable that gives the megabytes for all the giants of a process.
const MemoryVariable = "FRAMEPIPE_STILL_MEMORY"

const (
	megabyte = 1_000_000
	// defaultMegabytes takes 8432 x 40000 with alpha, and leaves a run room to stay under 2.5 GB.
	defaultMegabytes = "2370"
)

// memoryFor is what a giant holds at most: itself and one conversion, to RGB or 4:4:4.
// Its JPEG file takes the place of the first.
func memoryFor(shape frame.Shape) int {
	return shape.Layout(4, 1).Size + frame.Shape{Format: frame.Y444, Width: shape.Width, Height: shape.Height}.Layout(4, 1).Size
}

var processBudget = sync.OnceValues(func() (*budget, error) {
	text := cmp.Or(os.Getenv(MemoryVariable), defaultMegabytes)
	megabytes, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return nil, fmt.Errorf("%s must be a whole number of megabytes, not %q", MemoryVariable, text)
	}
	return &budget{size: int(megabytes) * megabyte, held: map[uintptr]int{}}, nil
})

// budget shares out bytes among owners.
type budget struct {
	size int

	mu   sync.Mutex
	used int
	held map[uintptr]int
}

// take reports whether there was room. An owner that holds some always gets more, as it would otherwise wait for itself.
func (b *budget) take(owner uintptr, bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+bytes > b.size && b.held[owner] == 0 {
		return false
	}
	b.used += bytes
	b.held[owner] += bytes
	return true
}

func (b *budget) give(owner uintptr, bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= bytes
	b.held[owner] -= bytes
	if b.held[owner] == 0 {
		delete(b.held, owner)
	}
}
