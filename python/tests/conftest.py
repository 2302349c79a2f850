"""The tests use the checkout's package and program, and the videos that 'make test' generates."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy
import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "build" / "fixtures"
sys.path.insert(0, str(ROOT / "python"))
os.environ["PYTHONPATH"] = str(ROOT / "python")
os.environ["PATH"] = f"{ROOT / 'bin'}{os.pathsep}{os.environ['PATH']}"
# A shell starts a background job with Ctrl-C ignored, which the programs that the tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """90 different frames of 96x64 at 30 a second, with B-frames and a key frame every 30."""
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=96x64:r=30:d=3", "-g", "30", "-bf", "2", "-pix_fmt", "yuv420p", path)
    return path


@pytest.fixture(scope="session")
def from_runner(tmp_path_factory):
    """Returns the array that the runner writes for a video, with properties such as colorconv={"width": 8}."""

    def run(path, nvdecsrc=None, colorconv=None):
        folder = tmp_path_factory.mktemp("runner")
        (folder / "c.yaml").write_text("pipelines: {p: {stages: [nvdecsrc, colorconv, framesink: {location: a.npy}]}}")
        stages = {"nvdecsrc": nvdecsrc or {}, "colorconv": colorconv or {}}
        sets = [f"--set={stage}.{name.replace('_', '-')}={value}" for stage, values in stages.items() for name, value in values.items()]
        done = subprocess.run(["pipeline", "run", "c.yaml", path, *sets], cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return numpy.load(folder / "a.npy")

    return run


@pytest.fixture(scope="session")
def frames(clip, from_runner):
    return from_runner(clip)
