package conformance

import (
	"bytes"
	"image"
	imagejpeg "image/jpeg"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

func encode(choice backend.Choice, picture *frame.Picture, quality int) (file []byte, err error) {
	err = jpeg.Encode(stages.On(choice), picture, quality, func(lent []byte) { file = bytes.Clone(lent) })
	return file, err
}

// sampleOf reads a decoded JPEG without converting it.
func sampleOf(decoded image.Image, component, x, y int) int {
	yuv, isColor := decoded.(*image.YCbCr)
	if !isColor {
		return int(decoded.(*image.Gray).GrayAt(x, y).Y)
	}
	return int([][]byte{yuv.Y, yuv.Cb, yuv.Cr}[component][y*[]int{yuv.YStride, yuv.CStride, yuv.CStride}[component]+x])
}

var subsamplings = map[*frame.Format]image.YCbCrSubsampleRatio{
	frame.I420: image.YCbCrSubsampleRatio420, frame.Y42B: image.YCbCrSubsampleRatio422, frame.Y444: image.YCbCrSubsampleRatio444,
}

func TestJPEGHoldsThePlanesAtEverySize(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, format := range jpeg.Formats {
		for _, size := range [][2]int{{1, 1}, {2, 2}, {7, 5}, {8, 8}, {17, 9}, {31, 33}, {64, 64}, {161, 121}, {455, 256}, {3, 700}, {4000, 2}, {1920, 1080}} {
			picture := noise(random, frame.Shape{Format: format, Width: size[0], Height: size[1]})
			file, err := encode(encoding, picture, 100)
			if err != nil {
				t.Errorf("%s: %v", picture.Shape, err)
				continue
			}
			decoded := fixtures.Must(imagejpeg.Decode(bytes.NewReader(file)))
			yuv, isColor := decoded.(*image.YCbCr)
			if decoded.Bounds().Size() != image.Pt(size[0], size[1]) || isColor == (format == frame.Gray8) || isColor && yuv.SubsampleRatio != subsamplings[format] {
				t.Fatalf("%s came out as a %v %T", picture.Shape, decoded.Bounds(), decoded)
			}
			worst := 0
			for component := range format.Components {
				width, height := picture.ComponentSize(component)
				for i := range width * height {
					worst = max(worst, distance(sampleOf(decoded, component, i%width, i/width), picture.Sample(component, i%width, i/width)))
				}
			}
			// At quality 100 only the rounding of the transforms is left.
			if worst > 3 {
				t.Errorf("%s: a sample is %d levels off", picture.Shape, worst)
			}
			picture.Release()
		}
	}
}

// quantisers returns the file's tables, without their numbers.
func quantisers(file []byte) (tables []byte) {
	const defineQuantisers, startOfScan = 0xdb, 0xda
	for rest := file[2:]; rest[1] != startOfScan; {
		end := 2 + int(rest[2])<<8 + int(rest[3])
		if rest[1] == defineQuantisers {
			for table := range slices.Chunk(rest[4:end], 65) {
				tables = append(tables, table[1:]...)
			}
		}
		rest = rest[end:]
	}
	return tables
}

// Go's encoder scales the standard tables as libjpeg does.
func TestQualityIsOnLibjpegsScale(t *testing.T) {
	picture := fixtures.Must(frame.NewPattern(frame.Shape{Format: frame.I420, Width: 96, Height: 64}))
	defer picture.Release()
	for quality := 1; quality <= 100; quality++ {
		var want bytes.Buffer
		fixtures.Check(t, imagejpeg.Encode(&want, image.NewRGBA(image.Rect(0, 0, 8, 8)), &imagejpeg.Options{Quality: quality}))
		got, wanted := quantisers(fixtures.Must(encode(encoding, picture, quality))), quantisers(want.Bytes())
		if !bytes.Equal(got, wanted) {
			t.Errorf("quality %d has the tables\n%v, want\n%v", quality, got, wanted)
		}
	}
}

// Pooled memory holds old pixels beyond a picture's edge, and states are shared.
func TestJPEGDependsOnThePictureAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var workers sync.WaitGroup
	for i := range 12 {
		shape := frame.Shape{Format: jpeg.Formats[i%len(jpeg.Formats)], Width: 301 + i, Height: 171 + i}
		picture, larger := fixtures.Must(frame.NewPattern(shape)), noise(random, frame.Shape{Format: shape.Format, Width: 320, Height: 192})
		want := fixtures.Must(encode(encoding, picture, 60+i))
		workers.Go(func() {
			defer picture.Release()
			defer larger.Release()
			for range 10 {
				fixtures.Must(encode(encoding, larger, 95))
				if !bytes.Equal(fixtures.Must(encode(encoding, picture, 60+i)), want) {
					t.Errorf("%s gave another file than before", shape)
					return
				}
			}
		})
	}
	workers.Wait()
}

// The padding of a block at the edge must not ring into the picture.
func TestFlatPictureIsFlatToItsEdges(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, size := range [][2]int{{455, 251}, {450, 242}, {33, 17}} {
		in := frame.Video{Shape: frame.Shape{Format: frame.NV12, Width: size[0], Height: size[1]}}
		in.Color = frame.Untagged.ForJPEG()
		out := in
		out.Format = frame.I420
		dirty := noise(random, frame.Shape{Format: frame.I420, Width: frame.RoundUp(size[0], 16), Height: frame.RoundUp(size[1], 16)})
		fixtures.Must(encode(encoding, dirty, 50))
		dirty.Release()

		flat := fixtures.Must(frame.NewPicture(in.Shape))
		flat.Fill(func(component, _, _ int) int { return 200 - 60*component })
		converter := convert.New(convert.Spec{In: in, Out: out})
		converted := fixtures.Must(converter.Convert(stages.On(converting), flat))
		decoded := fixtures.Must(imagejpeg.Decode(bytes.NewReader(fixtures.Must(encode(encoding, converted, 50)))))
		for component := range 3 {
			width, height := out.ComponentSize(component)
			if corner, middle := sampleOf(decoded, component, width-1, height-1), sampleOf(decoded, component, 0, 0); corner != middle {
				t.Errorf("%s: component %d is %d in the last corner and %d in the first", out.Shape, component, corner, middle)
			}
		}
		converter.Close()
		converted.Release()
		flat.Release()
	}
}
