"""Exact video frames as NumPy arrays.

A helper process decodes them into shared memory, so a decoder cannot take your program down.
"""

from ._cuda import CudaArray
from ._errors import Error, VideoWarning
from ._run import Frame, Run, run
from ._video import Frames, Video, open

__all__ = ["CudaArray", "Error", "Frame", "Frames", "Run", "Video", "VideoWarning", "open", "run"]
