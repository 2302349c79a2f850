import numpy
import pytest
from conftest import ffmpeg

import framepipe


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Two shots of 20 frames."""
    path = tmp_path_factory.mktemp("film") / "film.mp4"
    shots = "testsrc2=s=160x90:r=20:d=1[a];smptebars=s=160x90:r=20:d=1[b];[a][b]concat"
    ffmpeg("-f", "lavfi", "-i", shots, "-pix_fmt", "yuv420p", path)
    return path


@pytest.mark.parametrize(
    ("options", "yaml"),
    [({"per": "shot", "pick": "sharpest"}, "per: shot, pick: sharpest"), ({"drop": ["duplicates", "black"]}, "drop: [duplicates, black]")],
)
def test_sample_chooses_what_the_runner_does(film, tmp_path, monkeypatch, options, yaml):
    monkeypatch.chdir(tmp_path)
    stages = f'nvdecsrc, frameselect: {{{yaml}}}, colorconv: {{width: 32}}, framesink: {{location: "-"}}'
    (tmp_path / "c.yaml").write_text(f"pipelines: {{p: {{stages: [{stages}]}}}}")
    want = list(framepipe.run("c.yaml", [film]))
    video = framepipe.open(film, width=32)
    got = video.sample(**options)
    assert list(got.indices) == [frame.record["frame"] for frame in want]
    assert got.measures == [{name: frame.record[name] for name in ("brightness", "sharpness", "change", "shot")} for frame in want]
    assert [measures["shot"] for measures in got.measures][-2:] == [0, 1]
    assert numpy.array_equal(got.data, numpy.stack([frame.data for frame in want]))
    assert numpy.array_equal(got.data, video[got.indices])


def test_sample_may_drop_every_frame(film):
    video = framepipe.open(film)
    assert video.sample(start=1, motion=True).data.shape == (0, 90, 160, 3)
    assert len(video.sample(start=1)) == 20


def test_open_does_not_select(film):
    with pytest.raises(ValueError, match="sample method"):
        framepipe.open(film, per="shot")
    with pytest.raises(ValueError, match="set per too"):
        framepipe.open(film).sample(pick="sharpest")
