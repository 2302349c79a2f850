package main

import (
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const (
	ours, ffmpeg, floor      = "framepipe", "ffmpeg", "floor"
	opencv, pyav, torchcodec = "opencv", "pyav", "torchcodec"
	// oursUnpiped keeps RGB frames in its process, as the Python peers do.
	oursUnpiped = "framepipe-unpiped"

	program      = "bin/pipeline"
	systemPython = "/usr/bin/python3"
	scripts      = "bench/peers/python/"
)

type tool struct {
	id, name string
	// version prints the version on its first line, and fails if the tool is missing.
	version command
	// plan says how the tool does a job, writing in the folder out. It is nil for a job that is not the tool's.
	plan func(j job, out string) *plan
}

// A plan is one tool's way of doing one job.
type plan struct {
	// cannot says why there is no way.
	cannot string
	// commands run as many at a time as there are cores.
	commands []command
	// gives is set where the tool cannot be told exactly which frames to give.
	gives chooser
	// files are written before the clock starts.
	files map[string]string
	// delivery is how the frames are found.
	delivery delivery
	// pictureless is set where the frames can only be counted.
	pictureless bool
	// timesItself is set where the command prints a trial that leaves out its imports.
	timesItself bool
}

type delivery int

const (
	asFiles delivery = iota
	// onPipe is RGB on standard output, an equal share of the frames from each command.
	onPipe
	// asReport is a JSON object on standard output, from a tool that keeps the frames to itself.
	asReport
	// asBenchReport is what 'pipeline bench' prints. Only its count of frames is taken.
	asBenchReport
)

func toolIDs() (ids []string) {
	for _, t := range allTools(options{}, "") {
		ids = append(ids, t.id)
	}
	return ids
}

func allTools(o options, scratch string) []tool {
	// A registry of its own keeps gst-libav out of the one that framepipe reads.
	gst := command{"env", "GST_PLUGIN_PATH=" + o.gstLibav, "GST_REGISTRY=" + filepath.Join(scratch, "registry.bin")}
	gstVersion := gst.with("sh", "-c", "gst-inspect-1.0 --exists avdec_h264 && gst-launch-1.0 --version | grep ^GStreamer")
	return []tool{
		{ours, "framepipe", command{program, "version"}, framepipePlan},
		{oursUnpiped, "framepipe, no pipe", command{program, "version"}, unpipedPlan},
		{ffmpeg, "ffmpeg", command{"ffmpeg", "-version"}, ffmpegPlan},
		{floor, "floor", command{"sh", "-c", "echo libavcodec $(pkg-config --modversion libavcodec), libjpeg-turbo $(pkg-config --modversion libjpeg)"}, floorPlan},
		{"gstreamer", "GStreamer", gstVersion, func(j job, out string) *plan { return gstreamerPlan(gst, j, out, true) }},
		{"gstreamer-plain", "GStreamer, unconverted", gstVersion, func(j job, out string) *plan { return gstreamerPlan(gst, j, out, false) }},
		pythonTool(opencv, "OpenCV", o.python),
		pythonTool(pyav, "PyAV", o.python),
		pythonTool(torchcodec, "torchcodec", o.python),
	}
}

func framepipeCommand(config, out string, arguments ...string) command {
	return command{program, "run", config}.with(arguments...).with("--backend", "cpu", "-o", out)
}

func framepipePlan(j job, out string) *plan {
	c, how := framepipeCommand("configs/decode.yaml", out, j.path), asFiles
	if j.rgb {
		c, how = framepipeCommand("configs/tensors.yaml", out, j.path).with("--set", "framesink.location=-"), onPipe
	}
	if j.setting != "" {
		c = c.with("--set", j.setting)
	}
	return &plan{commands: []command{c}, delivery: how}
}

func unpipedPlan(j job, _ string) *plan {
	if !j.rgb {
		return nil
	}
	c := command{program, "bench", "bench/peers/rgb.yaml", j.path, "--backend", "cpu", "--duration", "0", "--json"}
	if j.setting != "" {
		c = c.with("--set", j.setting)
	}
	return &plan{commands: []command{c}, delivery: asBenchReport, pictureless: true}
}

func isOurs(tool string) bool { return tool == ours || tool == oursUnpiped }

// rate is the frames a second that give a sampling job's number of frames.
func rate(j job, v *video) float64 {
	if j.id == fpsJob {
		return 1
	}
	return math.Round(1000*clipCount/v.duration()) / 1000
}

// numbered is a pattern for a video's files, in a folder that exists before the clock starts.
func numbered(out string, v *video) string {
	return filepath.Join(strings.ReplaceAll(filepath.Join(out, v.name()), "%", "%%"), "%06d.jpg")
}

var quietFFmpeg = command{"ffmpeg", "-nostdin", "-v", "error"}

// ffmpegRGBPlan has a process for each place.
func ffmpegRGBPlan(j job) *plan {
	v, p := j.videos[0], &plan{delivery: onPipe}
	raw := command{"-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"}
	if j.id == readJob {
		p.commands = []command{quietFFmpeg.with("-i", v.path).with(raw...)}
		return p
	}
	frames := j.wanted(v)
	for place := range slices.Chunk(frames, len(frames)/places) {
		p.commands = append(p.commands, quietFFmpeg.with("-ss", v.seekTime(place[0]), "-i", v.path, "-frames:v", strconv.Itoa(len(place))).with(raw...))
	}
	return p
}

func ffmpegPlan(j job, out string) *plan {
	if j.rgb {
		return ffmpegRGBPlan(j)
	}
	p := &plan{}
	add := func(arguments ...string) { p.commands = append(p.commands, quietFFmpeg.with(arguments...)) }
	for _, v := range j.videos {
		fps := fmt.Sprint("fps=", rate(j, v))
		switch j.id {
		case oneJob:
			add("-threads", "1", "-i", v.path, "-frames:v", "1", "-q:v", "2", numbered(out, v))
		case everyJob:
			add("-i", v.path, "-q:v", "2", numbered(out, v))
		case smallJob:
			scale := "scale=-2:%d:flags=bilinear"
			if v.Width < v.Height {
				scale = "scale=%d:-2:flags=bilinear"
			}
			add("-i", v.path, "-vf", fmt.Sprintf(scale, shortSide), "-q:v", "2", numbered(out, v))
		case fpsJob:
			add("-i", v.path, "-vf", fps, "-q:v", "2", numbered(out, v))
		case clipsJob:
			add("-threads", "1", "-i", v.path, "-vf", fps, "-q:v", "2", numbered(out, v))
		default:
			for _, run := range runs(j.wanted(v)) {
				add("-threads", "1", "-ss", v.seekTime(run[0]), "-i", v.path, "-frames:v", strconv.Itoa(len(run)), "-q:v", "2",
					"-start_number", strconv.Itoa(run[0]), numbered(out, v))
			}
		}
	}
	if j.id == fpsJob || j.id == clipsJob {
		// The fps filter gives the last frame whose time rounds to each tick.
		p.gives = func(v *video) (frames []int) {
			for tick := range int(math.Round(v.duration() * rate(j, v))) {
				frames = append(frames, v.firstAt((float64(tick)+0.5)/rate(j, v))-1)
			}
			return frames
		}
	}
	return p
}

// gstreamerPlan converts to a JPEG's colours, or else hands jpegenc the decoder's samples as they are.
func gstreamerPlan(gst command, j job, out string, convert bool) *plan {
	switch {
	case !convert && j.id != everyJob:
		return nil
	case slices.ContainsFunc(j.videos, func(v *video) bool { return v.Codec != "h264" || !strings.Contains(v.container, "mp4") }):
		return &plan{cannot: "its pipeline is for H.264 in MP4"}
	case j.rgb || j.seeks:
		// gst-launch-1.0 cannot seek, and has no appsink to hand frames over in memory.
		return pythonPlan(gst.with(pythonScript(systemPython, "gstreamer")...), j, out)
	}
	p := &plan{}
	for _, v := range j.videos {
		decoder, queue, threads := "avdec_h264 ! ", "queue max-size-bytes=0 max-size-buffers=8 ! ", runtime.GOMAXPROCS(0)
		if len(j.videos) >= threads || j.id == oneJob {
			decoder, queue, threads = "avdec_h264 max-threads=1 ! ", "", 1
		}
		if j.id == oneJob {
			// The second packet ends the stream, and is not passed on.
			decoder = "identity eos-after=2 ! " + decoder
		}
		chain := "! qtdemux ! " + decoder
		if j.id == fpsJob || j.id == clipsJob {
			chain += fmt.Sprintf("videorate ! video/x-raw,framerate=%.0f/1000 ! ", 1000*rate(j, v))
			p.gives = func(v *video) []int { return videorateFrames(v, rate(j, v)) }
		}
		if j.id == smallJob {
			width, height := smallSize(v)
			chain += queue + fmt.Sprintf("videoscale method=bilinear2 n-threads=%d ! video/x-raw,width=%d,height=%d ! ", threads, width, height)
		}
		if convert {
			// This is JPEG's full range and BT.601. From RGB, jpegenc would write 4:4:4.
			chain += queue + fmt.Sprintf("videoconvert n-threads=%d ! video/x-raw,format=I420,colorimetry=1:4:0:0 ! ", threads)
		}
		chain += queue + "jpegenc quality=90 ! multifilesink"
		p.commands = append(p.commands, gst.with("gst-launch-1.0", "-q", "filesrc", "location="+v.path).
			with(strings.Fields(chain)...).with("location="+numbered(out, v)))
	}
	return p
}

// videorateFrames are the nearest to each tick.
func videorateFrames(v *video, rate float64) (frames []int) {
	half := v.duration() / float64(2*v.frames())
	for tick := 0.0; tick/rate < v.duration()-half; tick++ {
		frames = append(frames, min(v.firstAt(tick/rate-half), v.frames()-1))
	}
	return frames
}

func pythonScript(python, id string) command {
	return command{python, "-B", scripts + "with_" + id + ".py"}
}

func pythonTool(id, name, python string) tool {
	script := pythonScript(python, id)
	return tool{id, name, script.with("--version"), func(j job, out string) *plan { return pythonPlan(script, j, out) }}
}

func pythonPlan(script command, j job, out string) *plan {
	c, how := script.with("--out", out, "--matrix", j.videos[0].matrix()), asFiles
	if j.id == smallJob {
		width, height := smallSize(j.videos[0])
		c = c.with("--size", strconv.Itoa(width), strconv.Itoa(height))
	}
	if j.rgb {
		c, how = c.with("--rgb", ranges(samples(j.wanted(j.videos[0])))), asReport
	}
	for _, v := range j.videos {
		c = c.with(v.path, ranges(j.wanted(v)))
	}
	return &plan{commands: []command{c}, delivery: how, timesItself: j.id != oneJob}
}
