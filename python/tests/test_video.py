"""Every way of asking gives the bytes that the runner gives."""

import functools
import http.server
import io
import json
import os
import pickle
import random
import shutil
import subprocess
import threading
import warnings

import numpy
import pytest
from conftest import FIXTURES, ffmpeg
from numpy.testing import assert_array_equal

import framepipe


def same(got, want):
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    assert_array_equal(got, want)


def test_indices_slices_and_lists(clip, frames):
    video = framepipe.open(clip)
    assert len(video) == 90
    keys = [10, -1, 0, numpy.int64(7), slice(10, 50, 2), slice(None), slice(None, None, -7), slice(85, 200), slice(5, 5)]
    for key in [*keys, [30, 0, 0, -2], [], [4], numpy.array([61, 2]), range(3, 6)]:
        same(video[key], frames[key])
    same(numpy.stack(list(video)), frames)


@pytest.mark.parametrize(
    "name",
    ["gops.mp4", "gops.ts", "gops-hevc.mp4", "gops-vp9.webm", "gops-mpeg2.ts", "h264-open-gop.ts", "h264-edit-list.mp4"]
    + ["h264-size-change.h264", "h264-10bit.mp4", "h264-no-timestamps.avi", "alpha-rgba.png", "exif-6.jpg"],
)
@pytest.mark.filterwarnings("ignore:.*the output keeps one shape")
def test_reads_in_any_order_equal_a_full_decode(name, from_runner):
    whole = from_runner(FIXTURES / name, colorconv={"short_side": 33})
    video, chance = framepipe.open(FIXTURES / name, short_side=33), random.Random(name)
    same(video[len(whole) - 1], whole[-1])
    assert len(video) == len(whole)
    for _ in range(6):
        indices = chance.choices(range(len(whole)), k=5)
        same(video[indices], whole[indices])
        for index in range(indices[0], len(whole), chance.randint(1, 4))[:6]:
            same(video[index], whole[index])
    same(numpy.stack(list(video)), whole)


@pytest.mark.parametrize(
    "options",
    [
        {"width": 37, "height": 21, "fit": "pad", "filter": "bicubic"},
        {"format": "RGBP", "width": 31, "dtype": "float16", "mean": "0.4,0.5,0.6", "std": 0.25},
        {"format": "BGR", "crop": "3,5,41,17"},
        {"format": "GRAY8", "width": 19},
        {"format": "GRAY16"},
        {"dtype": "uint16", "width": 45},
        {"dtype": "float32"},
    ],
)
def test_conversions(clip, from_runner, options):
    same(framepipe.open(clip, **options)[::9], from_runner(clip, {"every": 9}, options))


def test_a_dtype_may_be_numpys(clip):
    assert framepipe.open(clip, dtype=numpy.float32)[0].dtype == framepipe.open(clip, dtype=numpy.dtype("float32"))[0].dtype == numpy.float32


@pytest.mark.parametrize("sampler", [{"fps": 2}, {"count": 7, "seed": 3}, {"keyframes": True, "start": 0.5}, {"every": 8, "end": 1}])
def test_samplers(clip, frames, from_runner, sampler):
    got = framepipe.open(clip).sample(**sampler)
    same(got.data, from_runner(clip, sampler))
    same(got.data, frames[got.indices])
    assert got.times == pytest.approx(got.indices / 30)


def test_times_keep_their_order(clip, frames):
    video = framepipe.open(clip)
    shown, nearest = video.at([2.53, 1.0, 1.0]), video.at(numpy.array([2.53, 1.0]), tolerance=0.02)
    assert (list(shown.indices), list(nearest.indices), list(video.at(1).indices)) == ([75, 30, 30], [76, 30], [30])
    same(shown.data, frames[shown.indices])
    with pytest.raises(framepipe.Error, match="no frame within 0.001 s of 2.53 s"):
        video.at([2.53], tolerance=0.001)


def test_info_is_what_probe_says(clip):
    report = json.loads(subprocess.check_output(["pipeline", "probe", "--json", clip]))
    assert framepipe.open(clip, width=8).info == report["streams"][0]


@pytest.fixture
def url(tmp_path):
    """Serves the test's folder."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_every_kind_of_source(clip, frames, tmp_path, monkeypatch, url):
    odd = tmp_path / os.fsdecode(b"-a: \xff{x}%20.mp4")
    shutil.copy(clip, odd)
    shutil.copy(clip, tmp_path)
    data = clip.read_bytes()
    monkeypatch.chdir(tmp_path)
    with clip.open("rb") as file:
        videos = [framepipe.open(source) for source in (odd.name, clip.as_uri(), url + clip.name, data, memoryview(data), io.BytesIO(data), file)]
    monkeypatch.chdir("/")
    for video in videos:
        same(video[[44, 3]], frames[[44, 3]])
        same(pickle.loads(pickle.dumps(video))[-1], frames[-1])
        assert video.info["frames"] == 90
    with pytest.raises(framepipe.Error, match="404") as raised:
        framepipe.open(url.replace("//", "//me:hunter2@") + "none.mp4?token=hunter2")
    assert "none.mp4" in str(raised.value) and "hunter2" not in str(raised.value)


def test_mistakes_are_named_and_harm_nothing(clip, frames):
    video = framepipe.open(clip)
    for kind, message, attempt in [
        (IndexError, "clip.mp4: there is no frame 90; the video has 90", lambda: video[90]),
        (IndexError, "no frame -91", lambda: video[[0, -91]]),
        (IndexError, "no frame 1000000000000000000000", lambda: video[10**21]),
        (TypeError, "not float", lambda: video[1.0]),
        (TypeError, "not tuple", lambda: video[1, 2]),
        (TypeError, "not bool", lambda: video[[True, False]]),
        (TypeError, "not int", lambda: framepipe.open(3)),
        (FileNotFoundError, "none.mp4", lambda: framepipe.open("none.mp4")),
        (framepipe.Error, "none.mp4: No such file", lambda: framepipe.open("none.mp4")),
        (framepipe.Error, r"^http://me:\*\*\*@127.0.0.1:1/a.mp4: ", lambda: framepipe.open("http://me:hun/ter@127.0.0.1:1/a.mp4")),
        (ValueError, "count must be at least 1", lambda: video.sample(count=0)),
        (framepipe.Error, "<bytes>: ", lambda: framepipe.open(b"not a video" * 99)),
        (framepipe.Error, "<bytes>: .*empty", lambda: framepipe.open(b"")),
        (framepipe.Error, "audio-only.mp4: .*no video", lambda: framepipe.open(FIXTURES / "audio-only.mp4")),
        (framepipe.Error, "reaches outside", lambda: video.sample(count=1, crop=(0, 0, 999, 9))),
        (framepipe.Error, "iterate, or read fewer", lambda: video.sample(count=99999, short="repeat", width=16384, height=16384)),
        (ValueError, 'did you mean "short_side"', lambda: framepipe.open(clip, shortside=8)),
        (ValueError, "width must be a whole number", lambda: framepipe.open(clip, width=-1)),
        (ValueError, "does not make an array", lambda: framepipe.open(clip, format="NV12")),
        (ValueError, "sample method", lambda: framepipe.open(clip, fps=1)),
        (ValueError, "framepipe.run", lambda: framepipe.open("rtsp://127.0.0.1:1/door")),
        (ValueError, "exclude each other", lambda: video.sample(fps=1, count=2)),
        (ValueError, "give the other options to open", lambda: video.sample(stream=1)),
    ]:
        with pytest.raises(kind, match=message):
            attempt()
        same(video[5], frames[5])
    with video:
        pass
    with pytest.raises(ValueError, match="closed"):
        video[0]


def test_damage_gives_a_warning_or_an_error():
    path = FIXTURES / "truncated.mp4"
    with pytest.warns(framepipe.VideoWarning, match="truncated.mp4: .*were kept"):
        assert list(framepipe.open(path, width=8))
    with pytest.raises(framepipe.Error, match="truncated.mp4"):
        list(framepipe.open(path, width=8, on_error="fail"))


def test_a_sound_video_gives_no_warning(clip):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        video = framepipe.open(clip)
        assert len(video[[]]) == 0 and len(video[:]) == len(list(video)) == 90


def test_a_replaced_file_gives_no_frame_of_the_new_one(clip, tmp_path, url):
    video, remote = framepipe.open(shutil.copy(clip, tmp_path / "a.mp4")), framepipe.open(url + "a.mp4")
    ffmpeg("-f", "lavfi", "-i", "color=s=96x64:d=1", tmp_path / "b.mp4")
    os.replace(tmp_path / "b.mp4", tmp_path / "a.mp4")
    remote = pickle.loads(pickle.dumps(remote))
    for attempt in (lambda: video[0], lambda: video.info, lambda: remote[0], lambda: remote[0]):
        with pytest.raises(framepipe.Error, match="has changed"):
            attempt()
