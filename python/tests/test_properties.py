"""The elements' properties for models reach Python with no code of their own."""

import numpy
import pytest

import framepipe


def test_max_frames_thins_a_sampler(clip, frames):
    taken = framepipe.open(clip).sample(fps=10, max_frames=4)
    assert list(taken.indices) == [9, 33, 54, 78]
    assert numpy.array_equal(taken.data, frames[[9, 33, 54, 78]])


def test_clip_fps(clip):
    taken = framepipe.open(clip).sample(frames=[3], clip_length=4, clip_fps=8)
    assert list(numpy.ravel(taken.indices)) == [3, 6, 10, 14]


def test_a_letterbox(clip, frames):
    frame = framepipe.open(clip, long_side=640, upscale=False, multiple_of=48, fit="pad", pad_color=(114, 114, 114))[0]
    assert numpy.array_equal(frame, numpy.pad(frames[0], ((16, 16), (0, 0), (0, 0)), constant_values=114))


@pytest.mark.parametrize("sampler", [{"max_frames": 4}, {"clip_length": 4, "clip_fps": 8}])
def test_open_takes_no_sampler(clip, sampler):
    with pytest.raises(ValueError, match="open does not choose frames"):
        framepipe.open(clip, **sampler)
