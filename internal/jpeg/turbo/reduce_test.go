package turbo

import (
	"bytes"
	"image"
	"image/jpeg"
	"testing"
)

func TestReduce(t *testing.T) {
	gray := image.NewGray(image.Rect(0, 0, 801, 33))
	copy(gray.Pix, bytes.Repeat([]byte{200}, len(gray.Pix)))
	var file bytes.Buffer
	if err := jpeg.Encode(&file, gray, nil); err != nil {
		t.Fatal(err)
	}
	for width, want := range map[int]int{1: 101, 100: 101, 101: 201, 400: 401, 800: 801} {
		picture := Reduce(file.Bytes(), width)
		plane := picture.Planes[0]
		if last := plane.Data[(picture.Height-1)*plane.Stride+3*picture.Width-1]; picture.Width != want || last != 200 {
			t.Errorf("for %d it gave %v, ending in %d", width, picture.Shape, last)
		}
		picture.Release()
	}
	if Reduce(file.Bytes(), 801) != nil || Reduce(nil, 1) != nil || Reduce(file.Bytes()[:50], 1) != nil {
		t.Error("a narrow or broken file gave a picture")
	}
}
