"""Prints the figures of docs/troubleshooting.md: where framepipe's frames differ from other tools'.

It needs bin/pipeline, the fixtures of 'make test', ffmpeg, and a Python with OpenCV, torchcodec and Pillow.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy
import torch
from PIL import Image
from torchcodec import samplers
from torchcodec.decoders import VideoDecoder

ROOT = Path(__file__).resolve().parent.parent
SAMPLE, SAMPLE_RATE = str(ROOT / "samples/sample.mp4"), 30
BAR_WIDTH = 64
BARS = [(255, 255, 255), (191, 191, 0), (0, 191, 191), (0, 191, 0), (191, 0, 191), (255, 0, 0), (0, 0, 255), (224, 172, 105), (0, 0, 0)]


def fixture(name):
    return str(ROOT / "build/fixtures" / name)


def framepipe(video, *sets):
    """Returns the frames and their indices."""
    with tempfile.TemporaryDirectory() as out:
        command = [ROOT / "bin/pipeline", "run", ROOT / "configs/tensors.yaml", video, "-o", out, *(f"--set={s}" for s in sets)]
        subprocess.run(command, check=True, capture_output=True)
        lines = [json.loads(line) for line in Path(out, "manifest.jsonl").read_text().splitlines()]
        return numpy.load(Path(out, lines[0]["path"])), [line["frame"] for line in lines]


def ffmpeg(video, like, *options, start=()):
    command = ["ffmpeg", "-v", "error", *start, "-i", video, *options, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    pixels = subprocess.run(command, check=True, capture_output=True).stdout
    return numpy.frombuffer(pixels, numpy.uint8).reshape(-1, *like.shape[1:])


def opencv(video):
    capture, frames = cv2.VideoCapture(video), []
    while (read := capture.read())[0]:
        frames.append(read[1][..., ::-1])
    return numpy.array(frames)


def opencv_seek(capture, by, to):
    capture.set(by, to)
    found, frame = capture.read()
    return frame[..., ::-1] if found else None


def torchcodec(video, **options):
    return VideoDecoder(video, dimension_order="NHWC", **options)


def peers(video, like):
    return {"ffmpeg": ffmpeg(video, like), "OpenCV": opencv(video), "torchcodec": torchcodec(video)[:].numpy()}


def distance(a, b):
    return f"{abs(a.astype(int) - b).mean():.1f}" if a.shape == b.shape else "another shape"


def indices(frames, whole):
    known = {frame.tobytes(): i for i, frame in enumerate(whole)}
    return [known[frame.tobytes()] for frame in frames]


def clip_starts(clips):
    return [round(seconds * SAMPLE_RATE) for seconds in clips.pts_seconds[:, 0].tolist()]


def colour():
    for name in "bars-bt709-limited-8.mp4", "bars-untagged-578.mp4":
        ours, _ = framepipe(fixture(name))
        results = {"framepipe": ours, "matrix=bt601": framepipe(fixture(name), "colorconv.matrix=bt601")[0], **peers(fixture(name), ours)}
        print(name, "worst level:", {tool: int(abs(f[0, 80, BAR_WIDTH // 2 :: BAR_WIDTH] - numpy.array(BARS)).max()) for tool, f in results.items()})
    for video, sets in (SAMPLE, ()), (fixture("wide-pq.mp4"), ()), (fixture("wide-pq.mp4"), ["colorconv.tonemap=none"]), (fixture("matrix-5.mp4"), ()), (fixture("matrix-1.mp4"), ()):
        ours, _ = framepipe(video, *sets)
        print(Path(video).name, *sets, "mean distance:", {tool: distance(ours, frames) for tool, frames in peers(video, ours).items()})
    ours, _ = framepipe(SAMPLE)
    print("with interpolated chroma:", distance(ours, ffmpeg(SAMPLE, ours, "-sws_flags", "bilinear+full_chroma_int+accurate_rnd")))


def sampling():
    ours, _ = framepipe(SAMPLE)
    whole = ffmpeg(SAMPLE, ours)
    for rate in 1, 4, 60:
        results = {"framepipe": framepipe(SAMPLE, f"nvdecsrc.fps={rate}")[1]}
        results |= {f: indices(ffmpeg(SAMPLE, ours, "-vf", f), whole) for f in (f"fps={rate}", f"fps={rate}:round=up")}
        results["torchcodec"] = clip_starts(samplers.clips_at_regular_timestamps(torchcodec(SAMPLE), seconds_between_clip_starts=1 / rate))
        print("fps", rate, {tool: (chosen[:4], len(chosen)) for tool, chosen in results.items()})
    print("count 4:", framepipe(SAMPLE, "nvdecsrc.count=4")[1], "torchcodec", clip_starts(samplers.clips_at_regular_indices(torchcodec(SAMPLE), num_clips=4)))
    print("at 0.52 s:", {
        "times": framepipe(SAMPLE, "nvdecsrc.times=0.52")[1],
        "start": framepipe(SAMPLE, "nvdecsrc.start=0.52")[1][:1],
        "ffmpeg": indices(ffmpeg(SAMPLE, ours, "-frames:v", "1", start=["-ss", "0.52"]), whole),
        "OpenCV": indices([opencv_seek(cv2.VideoCapture(SAMPLE), cv2.CAP_PROP_POS_MSEC, 520)], opencv(SAMPLE)),
        "torchcodec": round(torchcodec(SAMPLE).get_frame_played_at(0.52).pts_seconds * SAMPLE_RATE),
    })


def counting():
    for name in "h264-variable-rate.mkv", "h264-edit-list.mp4", "h264.ts":
        video = fixture(name)
        ours, capture, read = framepipe(video)[0], cv2.VideoCapture(video), opencv(video)
        print(name, {
            "framepipe": len(ours),
            "ffmpeg": len(ffmpeg(video, ours)),
            "passthrough": len(ffmpeg(video, ours, "-fps_mode", "passthrough")),
            "OpenCV's count": int(capture.get(cv2.CAP_PROP_FRAME_COUNT)),
            "OpenCV's wrong seeks": sum(not numpy.array_equal(opencv_seek(capture, cv2.CAP_PROP_POS_FRAMES, i), frame) for i, frame in enumerate(read)),
            "torchcodec": len(torchcodec(video)),
            "approximate": len(torchcodec(video, seek_mode="approximate")),
            "torchcodec's first time": round(torchcodec(video).get_frame_at(0).pts_seconds, 2),
        })


def resizing():
    still, size = fixture("grainy.png"), (112, 112)
    source = numpy.array(Image.open(still).convert("RGB"))
    ours, _ = framepipe(still, "colorconv.width=112", "colorconv.height=112", "colorconv.fit=stretch")
    tensor = torch.from_numpy(source).permute(2, 0, 1)[None].float()
    results = {
        "ffmpeg": ffmpeg(still, ours, "-vf", "scale=112:112")[0],
        "ffmpeg, bilinear": ffmpeg(still, ours, "-vf", "scale=112:112:flags=bilinear")[0],
        "OpenCV": cv2.resize(source, size),
        "OpenCV, area": cv2.resize(source, size, interpolation=cv2.INTER_AREA),
        "PyTorch": torch.nn.functional.interpolate(tensor, size, mode="bilinear", antialias=True)[0].permute(1, 2, 0).round().numpy(),
    }
    print("PSNR:", {tool: round(cv2.PSNR(ours[0], picture.astype(numpy.uint8))) for tool, picture in results.items()})


for measure in colour, sampling, counting, resizing:
    measure()
