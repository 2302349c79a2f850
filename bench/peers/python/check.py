"""Fails unless pictures show the frames that they should, and prints how far their colours are from a conversion in floats."""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image

# The weights of red and blue in luma.
MATRICES = {"bt709": (0.2126, 0.0722), "bt601": (0.299, 0.114)}
# Frames are told apart by thumbnails, in which JPEG's loss and the choice of filter hardly show.
THUMBNAIL = (192, 108)
# In levels: frames whose edges differ by less count as the same, and no wrong matrix or range is as far off as the other.
ALIKE, UNRELATED = 0.25, 25


def interpolate(plane: np.ndarray, positions: np.ndarray, axis: int) -> np.ndarray:
    last = plane.shape[axis] - 1
    positions = positions.clip(0, last)
    before = positions.astype(int)
    weight = np.expand_dims((positions - before).astype(np.float32), 1 - axis)
    return plane.take(before, axis) * (1 - weight) + plane.take(np.minimum(before + 1, last), axis) * weight


def reference(samples: np.ndarray, width: int, height: int, matrix: str, full_range: bool) -> list[np.ndarray]:
    """The planes of R, G and B of an 8-bit 4:2:0 frame."""
    samples = samples.astype(np.float32)
    y = samples[: width * height].reshape(height, width)
    # Chroma is sited on the left, halfway between two rows.
    cb, cr = (
        interpolate(interpolate(plane - 128, np.arange(width) / 2, 1), (np.arange(height) - 0.5) / 2, 0)
        for plane in samples[width * height :].reshape(2, (height + 1) // 2, (width + 1) // 2)
    )
    if not full_range:
        y, cb, cr = (y - 16) * (255 / 219), cb * (255 / 224), cr * (255 / 224)
    kr, kb = MATRICES[matrix]
    red, blue = y + 2 * (1 - kr) * cr, y + 2 * (1 - kb) * cb
    green = (y - kr * red - kb * blue) / (1 - kr - kb)
    return [plane.clip(0, 255) for plane in (red, green, blue)]


def resized(plane: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(Image.fromarray(plane.astype(np.float32, copy=False)).resize(size, Image.BILINEAR))


def edges(luma: np.ndarray) -> np.ndarray:
    small = resized(luma, THUMBNAIL)
    return np.concatenate([np.diff(small, axis=axis).ravel() for axis in (0, 1)])


def shown(luma: np.ndarray, candidates: np.ndarray, wanted: int) -> int:
    """Which of some luma planes a picture's luma shows. A tool's wrong gain or offset does not matter."""
    own, others = edges(luma), [edges(candidate) for candidate in candidates]
    best = int(np.argmax([own @ other / (np.linalg.norm(other) + 1e-6) for other in others]))
    return wanted if np.std(others[best] - others[wanted]) < ALIKE else best


def errors(asked: argparse.Namespace, path: str, planes: str, wanted: int) -> tuple[float, float]:
    """The mean and the most."""
    width, height = asked.size
    frames = np.fromfile(planes, np.uint8).reshape(-1, width * height + 2 * ((width + 1) // 2) * ((height + 1) // 2))
    if path.endswith(".rgb"):
        picture = np.fromfile(path, np.uint8).reshape(height, width, 3)
    else:
        picture = np.asarray(Image.open(path).convert("RGB"))
    size = picture.shape[1::-1]
    if min(size) != asked.short_side:
        raise SystemExit(f"wrong size: {path} is {size[0]}x{size[1]}")
    exact = reference(frames[wanted], width, height, asked.matrix, asked.full_range)
    error = np.stack([np.abs(picture[..., channel] - resized(plane, size)) for channel, plane in enumerate(exact)])
    if error.mean() > UNRELATED:
        raise SystemExit(f"wrong frame: {path} is {error.mean():.0f} levels off")
    kr, kb = MATRICES[asked.matrix]
    luma = picture @ np.array([kr, 1 - kr - kb, kb], np.float32)
    found = shown(luma, frames[:, : width * height].reshape(-1, height, width), wanted)
    if found != wanted:
        raise SystemExit(f"wrong frame: {path} is more like the one at {found - wanted:+}")
    return float(error.mean()), float(error.max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, required=True, help="of the planes")
    parser.add_argument("--short-side", type=int, required=True, help="of the pictures")
    parser.add_argument("--matrix", choices=MATRICES, required=True)
    parser.add_argument("--full-range", action="store_true")
    parser.add_argument(
        "--picture", nargs=3, action="append", required=True, metavar=("PICTURE", "PLANES", "N"),
        help="a JPEG file or packed RGB, which should show the N-th of a few frames of planes",
    )
    asked = parser.parse_args()
    with ThreadPoolExecutor() as pool:
        means, mosts = zip(*pool.map(lambda p: errors(asked, p[0], p[1], int(p[2])), asked.picture))
    print(json.dumps({"mean": sum(means) / len(means), "max": max(mosts)}))


if __name__ == "__main__":
    main()
