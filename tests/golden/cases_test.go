package golden

// goldenCase is one run of the program.
type goldenCase struct {
	name string
	// inputs are files of testdata/inputs, with spaces between them.
	inputs string
	stages string
	status int
	// inexact marks inputs whose standard lets decoders round differently.
	inexact bool
}

const (
	// planned has the layouts of packets that a sampler must plan around.
	planned = "h264.mp4 open-gop.ts trimmed.mp4 hevc.mp4 vp9.webm av1.mkv"
	// layouts has 4:2:0, 4:2:2 and 4:4:4, even and odd sizes, both ranges, and 8 and 10 bits.
	layouts = "rotated.mp4 h264-444.mkv h264-422.mov vp9.webm anamorphic.mp4"
	hdr     = "pq.mkv hlg.mkv"
	stills  = "rgb.png alpha.png gray16.png rgb.bmp"

	toRaw   = `framesink: {location: "${output}/{name}/{frame:03}.raw"}`
	toArray = `framesink: {location: "${output}/{name}.npy"}`
	toJPEG  = `framesink: {location: "${output}/{name}/{frame:06}.jpg"}`
	toPNG   = `framesink: {location: "${output}/{name}/{frame:06}.png"}`
)

func sampled(name, settings string) goldenCase {
	return goldenCase{name: name, inputs: planned, stages: "nvdecsrc: {" + settings + "}, colorconv: {width: 24}, " + toArray}
}

func converted(name, inputs, settings, sink string) goldenCase {
	return goldenCase{name: name, inputs: inputs, stages: "nvdecsrc: {count: 2}, colorconv: {" + settings + "}, " + sink}
}

var cases = []goldenCase{
	{name: "codecs", inputs: planned + " vp8.webm h264-444.mkv h264-422.mov pq.mkv gray12.mkv resized.h264", stages: "nvdecsrc, " + toRaw},
	{name: "older-codecs", inputs: "mpeg2.mpg mpeg4.avi mjpeg.avi photo.jpg", stages: "nvdecsrc, colorconv, " + toArray, inexact: true},

	sampled("every", "every: 3"),
	sampled("fps", "fps: 7/3"),
	sampled("count", "count: 5"),
	sampled("count-seeded", "count: 3, seed: 7"),
	sampled("count-repeated", "count: 16, short: repeat"),
	sampled("frames", `frames: "0,3,5-7"`),
	sampled("times", `times: "0.15,0.62"`),
	sampled("times-nearest", `times: "0.62,0.1,0.1", tolerance: 0.05`),
	sampled("keyframes", "keyframes: true"),
	sampled("range", "start: 0.25, end: 0.65"),
	sampled("clips", "count: 2, clip-length: 3, clip-stride: 2"),
	sampled("short-skipped", "count: 13, short: skip"),
	{name: "short-failed", inputs: "h264.mp4 av1.mkv", stages: "nvdecsrc: {count: 13, short: fail}, colorconv: {width: 24}, " + toArray, status: 1},

	converted("rgb", layouts, "format: RGB", toArray),
	converted("bgr-bicubic", layouts, "format: BGR, short-side: 37, filter: bicubic", toArray),
	converted("planar-enlarged", layouts, "format: RGBP, height: 101", toArray),
	converted("gray-nearest", layouts, "format: GRAY8, width: 30, filter: nearest", toArray),
	converted("i420-fitted", layouts, "format: I420, width: 32, height: 32", toRaw),
	converted("nv12-padded", layouts, "format: NV12, width: 50, height: 50, fit: pad", toRaw),
	converted("y42b-stretched", layouts, "format: Y42B, width: 40, height: 18, fit: stretch", toRaw),
	converted("y444-cropped", layouts, `format: Y444, crop: "3,5,31,27"`, toRaw),
	converted("cropped-and-resized", layouts, `crop: "7,1,33,40", short-side: 16`, toArray),
	converted("overridden-tags", layouts, "matrix: bt2020, range: full, autorotate: false", toArray),
	converted("float32", layouts, `format: RGBP, width: 32, height: 32, dtype: float32, mean: "0.485,0.456,0.406", std: "0.229,0.224,0.225"`, toArray),
	converted("float16", layouts, "dtype: float16, short-side: 20", toArray),
	converted("uint16", "h264-422.mov vp9.webm gray12.mkv", "dtype: uint16", toArray),
	converted("gray16", "gray12.mkv gray16.png", "format: GRAY16", toArray),
	converted("tone-mapped", hdr, "format: RGB", toArray),
	converted("tone-mapped-floats", hdr, "short-side: 32, dtype: float32", toArray),
	converted("not-tone-mapped", hdr, "tonemap: none", toArray),
	converted("stills", stills, `background: "#204060"`, toArray),
	{name: "size-change", inputs: "resized.h264", stages: "nvdecsrc, colorconv, " + toArray},

	converted("jpeg", layouts+" pq.mkv", "", "nvjpegenc, "+toJPEG),
	converted("jpeg-444", layouts, "short-side: 40", "nvjpegenc: {quality: 60, subsampling: 444}, "+toJPEG),
	{name: "jpeg-unconverted", inputs: layouts, stages: "nvdecsrc: {count: 2}, nvjpegenc: {subsampling: 422}, " + toJPEG},
	{name: "jpeg-stills", inputs: stills + " photo.jpg", stages: `nvdecsrc, colorconv, nvjpegenc, framesink: {location: "${output}/{name}.jpg"}`},
	converted("png", layouts, "format: RGB", "pngenc, "+toPNG),
	converted("png-16", "h264-422.mov gray12.mkv", "dtype: uint16", toPNG),

	{name: "template", inputs: "h264.mp4", stages: `nvdecsrc: {count: 2, clip-length: 2}, colorconv: {width: 8}, ` +
		`framesink: {location: "${output}/{name}/{clip:02}/{n:03}-{time:08}.raw", start-number: 1}`},
	{name: "shared-shards", inputs: planned, stages: `nvdecsrc: {every: 4}, colorconv: {width: 24}, ` +
		`framesink: {location: "${output}/shard-{shard:03}.tar", shard-size: 20kB}`},
	{name: "clip-shards", inputs: "h264.mp4 hevc.mp4", stages: `nvdecsrc: {count: 3, clip-length: 2}, colorconv: {width: 24}, ` +
		`framesink: {location: "${output}/{name}-{shard}.tar", shard-size: 8kB, sample: clip}`},
	{name: "table", inputs: "@clips.csv", stages: `nvdecsrc: {fps: 5}, colorconv: {short-side: "${row.side}"}, nvjpegenc, ` +
		`framesink: {location: "${output}/${row.label}/{name}.tar", sample: input, sidecars: {cls: label}}`},
	{name: "tee", inputs: "rotated.mp4 resized.h264", stages: "nvdecsrc: {every: 2}, tee: [[colorconv: {width: 32}, " + toArray + "], [nvjpegenc, " + toJPEG + "]]"},
	{name: "stock-filter", inputs: "hevc.mp4", stages: "nvdecsrc: {every: 5}, videoflip: {method: horizontal-flip}, colorconv, " + toArray},
	{name: "standard-output", inputs: "vp9.webm", stages: `nvdecsrc: {every: 2}, colorconv: {format: RGB}, framesink: {location: "-"}`},
}
