"""Uses the installed wheel on the sample, whose path is the argument. scripts/try-installs runs this in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import framepipe

SAMPLE = sys.argv[1]
BUNDLE = Path(framepipe.__file__).resolve().parent / "_bundle"
COMMAND = Path(sys.executable).with_name("pipeline")
# glibc's libraries, and for a GPU its driver and the libgcc that nvJPEG needs.
FROM_THE_HOST = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|mvec|gcc_s|cuda|nvcuvid|nvidia-.*))\.so\.")


def write_config(encoder, extension):
    stages = f"nvdecsrc: {{count: 2}}, colorconv, {encoder}, framesink: {{location: '${{output}}/{{n}}.{extension}'}}"
    Path("config.yaml").write_text(f"pipelines: {{p: {{stages: [{stages}]}}}}")


def check_command():
    write_config("nvjpegenc", "jpg")
    subprocess.run([COMMAND, "run", "config.yaml", SAMPLE, "-o", "by command"], check=True)
    assert Path("by command/1.jpg").stat().st_size > 1000
    assert subprocess.run([COMMAND, "run", "missing.yaml"], capture_output=True, check=False).returncode == 2


def check_encoders():
    encoders = {"pngenc": "png", "webpenc": "webp", "imageenc": "png", "imageenc: {format: webp}": "webp"}
    for number, (encoder, extension) in enumerate(encoders.items()):
        write_config(encoder, extension)
        subprocess.run([BUNDLE / "bin/pipeline", "run", "config.yaml", SAMPLE, "-o", str(number)], check=True)
        picture, frame = framepipe.open(f"{number}/1.{extension}")[0], framepipe.open(SAMPLE).sample(count=2).data[1]
        error = abs(picture.astype(int) - frame).mean()
        assert error <= (0 if extension == "png" else 4), (encoder, error)


def check_libraries():
    logs = "".join(log.read_text() for log in Path().glob("loaded.*"))
    loaded = {Path(path).resolve() for path in re.findall(r"calling init: (.+)", logs)}
    for name in "libavcodec", "libglib", "libgstwebp":
        assert any(path.name.startswith(name) for path in loaded), f"the loader did not log {name}"
    foreign = [path for path in loaded if BUNDLE not in path.parents and not FROM_THE_HOST.match(path.name)]
    assert not foreign, foreign


check_command()
# The loader then logs the libraries of each process that this one starts.
os.environ.update(LD_DEBUG="files", LD_DEBUG_OUTPUT=os.path.abspath("loaded"))
video = framepipe.open(SAMPLE)
assert len(video) == 60 and video[-1].shape == (360, 640, 3)
check_encoders()
check_libraries()
