"""OpenCV: grab() past unwanted frames. It has no setting for the colour matrix."""

from collections.abc import Iterator

import cv2
import numpy as np

import peer

# OpenCV seeks to so many frames before the wanted one, and decodes on from the key frame before that.
SEEK_MARGIN = 16


def decode(stretch: peer.Stretch, picture: peer.Picture, threads: int) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(stretch.path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, threads])
    position = 0
    if stretch.frames[0] > SEEK_MARGIN:
        position = stretch.frames[0]
        capture.set(cv2.CAP_PROP_POS_FRAMES, position)
    for index in stretch.frames:
        if not all(capture.grab() for _ in range(position, index + 1)):
            return
        position = index + 1
        yield capture.retrieve()[1]


def to_rgb(frame: np.ndarray, picture: peer.Picture) -> np.ndarray:
    return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, dst=frame)


def write_jpeg(frame: np.ndarray, picture: peer.Picture, path: str) -> None:
    if picture.size:
        # INTER_AREA does not alias, but is slow at an uneven ratio; halving is its fast case.
        while frame.shape[1] >= 2 * picture.size[0]:
            frame = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        frame = cv2.resize(frame, picture.size, interpolation=cv2.INTER_LINEAR)
    cv2.imwrite(path, frame, [cv2.IMWRITE_JPEG_QUALITY, peer.QUALITY])


# The frames are already spread over the cores.
cv2.setNumThreads(1)
LIBRARY = peer.Library(f"OpenCV {cv2.__version__}", decode, to_rgb, write_jpeg)

if __name__ == "__main__":
    peer.run(LIBRARY)
