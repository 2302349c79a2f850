//go:build cuda

package convert

import (
	"fmt"
	"testing"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

// timeQueued times work queued back to back, over enough pictures to miss the
// cache. Its MB/s count the bytes read and the bytes written.
func timeQueued(b *testing.B, g *gpu, in, out frame.Shape, queue func(s *cuda.Stream, in, out *frame.Picture) error) {
	host := must(frame.NewPattern(in))
	defer host.Release()
	var pairs [][2]*frame.Picture
	for range 1 + (400<<20)/in.Layout(1, 1).Size {
		pair := [2]*frame.Picture{must(g.Resident(host)), must(g.NewPicture(out))}
		defer pair[0].Release()
		defer pair[1].Release()
		pairs = append(pairs, pair)
	}
	b.SetBytes(int64(in.Layout(1, 1).Size + out.Layout(1, 1).Size))
	b.ResetTimer()
	err := g.Run(func(s *cuda.Stream) (err error) {
		for i := 0; i < b.N && err == nil; i++ {
			err = queue(s, pairs[i%len(pairs)][0], pairs[i%len(pairs)][1])
		}
		return err
	})
	b.StopTimer()
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkKernel(b *testing.B) {
	g, err := trustedGPU(0)
	if err != nil {
		b.Skip(err)
	}
	for _, size := range [][2]int{{1920, 1080}, {7680, 4320}} {
		in := frame.Shape{Format: frame.NV12, Width: size[0], Height: size[1]}
		b.Run(fmt.Sprintf("%s/copy", in), func(b *testing.B) {
			timeQueued(b, g, in, in, func(s *cuda.Stream, from, to *frame.Picture) error {
				return s.Copy(cuda.PlanesOf(to)[0].Pointer, cuda.PlanesOf(from)[0].Pointer, in.Layout(1, 1).Size)
			})
		})
		for _, spec := range benchmarkSpecs(in) {
			b.Run(fmt.Sprintf("%s/%s", in, spec.Out.Shape), func(b *testing.B) {
				c := New(spec)
				defer c.Close()
				if err := c.gpu.prepare(g, c); err != nil {
					b.Fatal(err)
				}
				timeQueued(b, g, in, spec.Out.Shape, func(s *cuda.Stream, from, to *frame.Picture) error {
					return c.gpu.queue(s, cuda.BufferOf(from), cuda.BufferOf(to))
				})
			})
		}
	}
}
