import contextlib
import dataclasses
import http.server
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy
import pytest
from conftest import ROOT, ffmpeg

import framepipe

RGB = 'nvdecsrc, colorconv, framesink: {location: "-"}'
# A looped file that is played as a camera, whose frames also go to a shard.
RECORDING = """nvdecsrc: {realtime: true, loop: true}, colorconv,
    tee: [[framesink: {location: "-"}], [nvjpegenc, framesink: {location: "${output}/{name}-{shard}.tar"}]]"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(stages=RGB):
        path = tmp_path / "config.yaml"
        path.write_text(f"{{vars: {{output: out, width: 0}}, pipelines: {{p: {{stages: [{stages}]}}}}}}")
        return path

    return write


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def slowly(frames, seconds):
    for frame in frames:
        yield frame
        time.sleep(seconds)


def processes_in(folder):
    """The command lines of the pipeline programs that were started in a folder, by process."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == folder and (process / "exe").readlink().name == "pipeline":
                found[int(process.name)] = (process / "cmdline").read_text()
    return found


def recorded_frames():
    (shard,) = Path("out").glob("*.tar")
    with tarfile.open(shard) as members:
        return sum(name.endswith(".jpg") for name in members.getnames())


def test_frames_are_the_runners_and_outlive_the_run(config, clip, frames, tmp_path):
    got = list(framepipe.run(config(), clip))
    assert not processes_in(tmp_path)
    assert numpy.array_equal([frame.data for frame in got], frames)
    assert [frame.index for frame in got] == list(range(90))
    frame = got[30]
    assert (frame.name, frame.source, frame.time, frame.pipeline, frame.sink) == ("clip", str(clip), 1.0, "p", "framesink")
    assert (frame.clip, frame.captured, frame.labels, frame.width, frame.height, frame.format) == (None, None, {}, 96, 64, "RGB")
    assert not Path("out").exists()
    with pytest.raises(dataclasses.FrozenInstanceError):
        frame.index = 0


@pytest.mark.parametrize("colorconv", [{"format": "RGBP", "dtype": "float16"}, {"format": "GRAY8", "width": 33}])
def test_data_is_shaped_as_in_an_array(config, clip, from_runner, colorconv):
    want = from_runner(clip, {"count": 2}, colorconv)
    sets = {"nvdecsrc.count": 2} | {f"colorconv.{name}": value for name, value in colorconv.items()}
    got = numpy.stack([frame.data for frame in framepipe.run(config(), clip, sets=sets, backend="cpu")])
    assert got.dtype == want.dtype and numpy.array_equal(got, want)


def test_encoded_frames_and_their_records_equal_those_of_a_file_sink(config, clip):
    path = config("""nvdecsrc: {times: "0.51,2", clip-length: 2}, colorconv: {width: "${width}"}, nvjpegenc,
        tee: [[framesink: {location: "-"}], [framesink: {location: "${output}/{frame}.jpg"}]]""")
    got = list(framepipe.run(path, clip, vars={"width": 48}, output=Path("o{x}")))
    lines = [json.loads(line) for line in Path("o{x}/manifest.jsonl").read_text().splitlines()]
    assert [(frame.clip, frame.width, frame.format) for frame in got] == [(n, 48, "image/jpeg") for n in (0, 0, 1, 1)]
    assert got[0].record["scale"] == [0.5, 0.5]
    for frame, line in zip(got, [line for line in lines if line["path"] != "-"], strict=True):
        assert frame.data.tobytes() == Path("o{x}", line["path"]).read_bytes()
        of_input = {key: line[key] for key in ("version", "pipeline", "name", "source", "path", "sink")}
        assert frame.record | of_input == line


def test_yuv_is_flat(config, clip):
    ffmpeg("-i", clip, "-frames:v", "1", "first.yuv")
    frame = next(framepipe.run(config('nvdecsrc, framesink: {location: "-"}'), clip, backend="cpu"))
    assert (frame.format, frame.data.ndim, frame.data.tobytes()) == ("I420", 1, Path("first.yuv").read_bytes())


def test_tables_give_labels_and_any_name_is_kept(config, clip):
    odd = os.fsdecode(b"caf\xe9 ${x}")
    Path("folder").mkdir()
    shutil.copy(clip, f"folder/{odd}.mp4")
    Path("rows.jsonl").write_text(json.dumps({"path": str(clip), "kind": "cat", "box": [1, 2]}))
    got = framepipe.run(config(), ["@rows.jsonl", Path(f"folder/{odd}.mp4")], sets={"nvdecsrc.frames": [3]})
    assert [(frame.name, frame.labels) for frame in got] == [("clip", {"kind": "cat", "box": [1, 2]}), (odd, {})]


def test_mistakes_are_raised_by_the_call(config, clip, tmp_path):
    with pytest.raises(ValueError, match='no framesink of the config has the location "-"'):
        framepipe.run(config("nvdecsrc, colorconv, framesink: {location: a.npy}"), clip)
    for options, text in [
        ({"sets": {"colorconv.widht": 3}}, "widht"),
        ({"backend": "tpu"}, "tpu"),
        ({"jobs": 0}, "jobs"),
        ({"on_error": "ignore"}, "on_error"),
        ({"inputs": []}, "inputs is empty"),
        ({"inputs": None}, "no inputs"),
    ]:
        with pytest.raises(ValueError, match=text):
            framepipe.run(config(), **{"inputs": clip} | options)
    until(lambda: not processes_in(tmp_path))


def test_a_failed_input_raises_in_its_turn_or_is_skipped(config, clip):
    Path("bad.mp4").write_text("no video")
    inputs = [shutil.copy(clip, "a.mp4"), "bad.mp4", shutil.copy(clip, "c.mp4")]
    run = framepipe.run(config(), inputs, sets={"nvdecsrc.count": 1})
    assert next(run).name == "a"
    with pytest.raises(framepipe.Error, match=r"^bad\.mp4: "):
        next(run)
    assert not list(run)
    with pytest.warns(framepipe.VideoWarning, match=r"^bad\.mp4: ") as warned:
        assert [frame.name for frame in framepipe.run(config(), inputs, sets={"nvdecsrc.count": 1}, on_error="skip")] == ["a", "c"]
    assert [warning.filename for warning in warned] == [__file__]


@pytest.mark.parametrize(("fault", "text"), [("CRASH", "crashed"), ("HANG", "hung")])
def test_a_faulty_decoder_costs_only_its_file(config, clip, frames, monkeypatch, fault, text):
    ffmpeg("-i", clip, "-s", "80x48", "faulty.mp4")
    monkeypatch.setenv("LD_PRELOAD", str(ROOT / "build" / "faulty-decoder.so"))
    monkeypatch.setenv(f"FAULTY_{fault}_WIDTH", "80")
    run = framepipe.run(config(), [clip, "faulty.mp4"], jobs=2, backend="cpu", stall_timeout=1, on_error="skip")
    # In a slow loop, the good file is still under way when the worker crashes.
    with pytest.warns(framepipe.VideoWarning, match=rf"^faulty\.mp4: .*{text}"):
        got = [frame.data for frame in slowly(run, 0.005) if frame.name == "clip"]
    assert numpy.array_equal(got, frames)


def test_files_wait_for_a_slow_loop_without_seeming_to_hang(config, clip):
    path = config('nvdecsrc, tee: [[colorconv, framesink: {location: "-"}], [nvjpegenc, framesink: {location: "${output}/{name}/{frame}.jpg"}]]')
    with framepipe.run(path, [clip, shutil.copy(clip, "other.mp4")], jobs=2, stall_timeout=1) as run:
        next(run)
        worker = [process for process, line in processes_in(Path.cwd()).items() if "worker" in line]
        time.sleep(2)
        assert len(list(Path("out").glob("*/*.jpg"))) < 90
        assert worker and set(worker) < set(processes_in(Path.cwd()))
        assert len(list(run)) == 179


def test_a_camera_drops_frames_and_has_its_labels(config, clip):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=32x32:r=1000:d=0.1", "fast.mp4")
    Path("cameras.csv").write_text("path,room\nfast.mp4,hall\n")
    run = framepipe.run(config(), "@cameras.csv", sets={"nvdecsrc.realtime": True, "nvdecsrc.loop": True})
    with pytest.warns(framepipe.VideoWarning, match="frames are being dropped") as warned, run:
        late = next(frame for count, frame in zip(range(1000), slowly(run, 0.02), strict=False) if warned and frame.index > count)
    assert late.labels == {"room": "hall"}
    assert abs(datetime.now(timezone.utc) - late.captured) < timedelta(minutes=1)


def test_leaving_the_loop_finishes_the_other_sinks(config, clip, tmp_path):
    for frame in framepipe.run(config(RECORDING), clip):
        if frame.index >= 3:
            break
    assert not processes_in(tmp_path)
    assert recorded_frames() > 0


def test_another_thread_can_close_a_run(config, clip):
    run = framepipe.run(config(), clip, sets={"nvdecsrc.realtime": True, "nvdecsrc.loop": True, "nvdecsrc.fps": 0.01})
    next(run)
    closing = threading.Timer(0.1, run.close)
    closing.start()
    assert not list(run)
    closing.join()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_run_stops_cleanly_with_its_program(config, clip, tmp_path, how):
    code = "import framepipe, sys\nfor frame in framepipe.run(*sys.argv[1:]): print(frame.index, flush=True)"
    with subprocess.Popen([sys.executable, "-c", code, config(RECORDING), clip], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as program:
        assert all(program.stdout.readline() for _ in range(3))
        program.send_signal(how)
        assert program.wait() == -how
    until(lambda: not processes_in(tmp_path))
    assert recorded_frames() > 0


def test_a_forked_process_keeps_its_frames_and_leaves_the_run_alone(config, clip, frames):
    run = framepipe.run(config(), clip)
    first = next(run)
    wait, go = os.pipe()
    if (child := os.fork()) == 0:
        status = 1
        try:
            with pytest.raises(framepipe.Error, match="forked"):
                next(run)
            os.read(wait, 1)
            own = next(framepipe.run(config(), clip))
            status = int(not numpy.array_equal([first.data, own.data], frames[[0, 0]]))
        finally:
            os._exit(status)
    try:
        del first
        assert sum(numpy.array_equal(frame.data, frames[frame.index]) for frame in run) == 89
    finally:
        os.write(go, b"x")
        assert os.waitpid(child, 0)[1] == 0


def test_secrets_stay_out_of_frames_errors_and_command_lines(config, clip, tmp_path):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    ffmpeg("-i", clip, "-c", "copy", "-movflags", "faststart", "a.mp4")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://me:hunter2@127.0.0.1:{server.server_port}/{{}}.mp4?token=hunter2".format
        try:
            run = framepipe.run(config(), url("a"))
            assert "hunter2" not in repr(next(run)) + str(processes_in(tmp_path))
            run.close()
            with pytest.raises(framepipe.Error, match=r"missing\.mp4") as failed:
                list(framepipe.run(config(), url("missing")))
            with pytest.raises(ValueError) as swapped:
                framepipe.run(url("a"), config())
            assert "hunter2" not in f"{failed.value} {swapped.value}"
        finally:
            server.shutdown()
