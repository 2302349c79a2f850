package bitstream_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/wait"
	"github.com/framepipe/framepipe/tests/fixtures"
)

var codecs = []string{"h264", "hevc", "vp8", "vp9", "av1", "mpeg2video", "mpeg4", "mjpeg"}

// A stream is fuzzed as one string. Each packet has a byte for its order count, and then two for its length.
const packetPrefix = 3

func addStream(f *testing.F, file string) {
	demuxer, err := libav.Open(fixtures.Path(file), 0, &wait.Interrupt{})
	if err != nil {
		f.Fatal(err)
	}
	defer demuxer.Close()
	stream, err := demuxer.Describe()
	if err != nil {
		f.Fatal(err)
	}
	defer stream.Close()
	parser := stream.NewParser()
	var packets []byte
	for count := 0; count < 10 && len(packets) < 8000; count++ {
		packet, _, err := demuxer.Next()
		if err != nil {
			break
		}
		var order int64
		if parser != nil {
			order, _ = parser.Order(packet)
		}
		data := packet.Data()
		if bytes.HasPrefix(data, []byte{0, 0, 0, 1}) || strings.HasPrefix(stream.Codec, "mpeg") || stream.Codec == "mjpeg" {
			data = data[:min(len(data), 900)] // these have no lengths, and only their headers are read
		}
		packets = append(binary.BigEndian.AppendUint16(append(packets, byte(order)), uint16(len(data))), data...)
		packet.Free()
	}
	if parser != nil {
		parser.Close()
	}
	f.Add(uint8(slices.Index(codecs, stream.Codec)), bytes.Clone(stream.Headers), packets)
}

func checkSplit(t *testing.T, split bitstream.Splitter, packet []byte) {
	var joined []byte
	for _, picture := range split(nil, packet) {
		joined = append(joined, picture.Data...)
		if !bitstream.HasStartCode(picture.Data) {
			t.Fatalf("the picture %x has no unit", picture.Data)
		}
	}
	if joined != nil && !bytes.Equal(joined, packet) {
		t.Fatalf("the pictures of %x add up to %x", packet, joined)
	}
}

func checkPicture(t *testing.T, p bitstream.Picture, codec string, box []byte, from bitstream.Inspector) {
	if !p.Irregular && p.Entry != bitstream.NoEntry && (!p.Key || p.Leading) {
		t.Fatalf("%+v is an entry that needs other pictures", p)
	} else if p.Irregular && (p.Unused != 0 || p.StandIn != 0 || p.Optional) {
		t.Fatalf("%+v is irregular, and yet lets packets be left out", p)
	}
	if p.StandIn != 0 {
		standIn, _ := bitstream.NewInspector(codec, box, func() (int64, bool) { return 0, true }).Inspect(p.StandIn.Packet(from))
		if standIn.Irregular || standIn.Key || standIn.Disposable {
			t.Fatalf("the stand-in %x is %+v", p.StandIn.Packet(from), standIn)
		}
	}
}

func FuzzInspectors(f *testing.F) {
	for _, file := range []string{
		"h264-tiny.mp4", "pyramid-temporal.mp4", "pyramid-listed.ts", "h264-interlaced.mp4", "hevc-gray.mp4", "pyramid-layers.hevc", "hevc-open-gop-cut.ts",
		"bars-vp8-tagged.webm", "bars-bt709-full-8.webm", "av1.mkv", "gops-mpeg2.ts", "random-35-mpeg4-g20-b2-open1.avi", "mjpeg.avi",
	} {
		addStream(f, file)
	}
	f.Fuzz(func(t *testing.T, choice uint8, box, stream []byte) {
		codec := codecs[int(choice)%len(codecs)]
		var order int64
		var views bitstream.Views
		orderOf := func() (int64, bool) { return order, order != math.MinInt8 }
		// The twin's packets are wiped once they have been inspected, as a demuxer's are freed.
		inspector, twin := bitstream.NewInspector(codec, box, orderOf), bitstream.NewInspector(codec, bytes.Clone(box), orderOf)
		for len(stream) >= packetPrefix {
			end := min(len(stream), packetPrefix+int(binary.BigEndian.Uint16(stream[1:])))
			packet := stream[packetPrefix:end:end]
			order, stream = int64(int8(stream[0])), stream[end:]

			carried, lent := inspector.Carried(), bytes.Clone(packet)
			before := bytes.Clone(carried)
			p, _ := inspector.Inspect(packet)
			ofTwin, _ := twin.Inspect(lent)
			clear(lent)
			if p != ofTwin || !bytes.Equal(inspector.Carried(), twin.Carried()) || !bytes.Equal(carried, before) {
				t.Fatalf("it kept or changed bytes that are not its own: %+v and %+v", p, ofTwin)
			}
			checkPicture(t, p, codec, box, inspector)
			if !p.Irregular && (bitstream.OnlyHeaders(codec, box, packet) || p.Entry == bitstream.Closed && bitstream.Recovers(codec, box, packet)) {
				t.Fatalf("the readers differ on %x", packet)
			}
			if opening := bitstream.Opening(codec, box, packet); len(opening) > len(packet) {
				t.Fatalf("%x opens with %x", packet, opening)
			}
			views.H264(packet)
			views.HEVC(packet)
			for _, codec := range []string{"h264", "hevc", "webp", "tiff"} {
				bitstream.ReadOrientation(codec, box, packet)
			}
			bitstream.HasDolbyColours(box, packet)
			checkSplit(t, bitstream.SplitH264, packet)
			checkSplit(t, bitstream.SplitHEVC, packet)
		}
	})
}
