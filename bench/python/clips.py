"""Times random training clips in a DataLoader, by turns with torchcodec.

    PYTHONPATH=python PATH=bin:$PATH python bench/python/clips.py INPUTS

INPUTS is a folder from bench/make-inputs, and the Python is one that has torchcodec. A clip is 16 frames with a stride of 2, of the
central square at 224 pixels. torchcodec is given the frames that framepipe chose, and the first round, which starts the workers, is not timed.
"""

import argparse
import contextlib
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from torch.utils.data import DataLoader, Dataset
from torchcodec.decoders import VideoDecoder
from torchcodec.transforms import CenterCrop, Resize

from framepipe.torch import ClipDataset

LENGTH, STRIDE, SIZE, BATCH = 16, 2, 224, 4
Item = dict[str, torch.Tensor]


class Torchcodec(Dataset[Item]):
    """It does not scan the file, has one thread for each worker, and crops before it resizes, in the decoder or after it."""

    def __init__(self, clips: list[tuple[Path, int]], in_decoder: bool) -> None:
        self.clips, self.in_decoder = clips, in_decoder
        # The videos of a job have one size.
        stream = VideoDecoder(clips[0][0]).metadata
        self.side, self.left = stream.height, (stream.width - stream.height) // 2

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> Item:
        path, start = self.clips[index]
        transforms = [CenterCrop((self.side, self.side)), Resize((SIZE, SIZE))] if self.in_decoder else None
        decoder = VideoDecoder(path, seek_mode="approximate", num_ffmpeg_threads=1, transforms=transforms)
        frames = decoder.get_frames_in_range(start, start + (LENGTH - 1) * STRIDE + 1, STRIDE).data
        if not self.in_decoder:
            square = frames[..., self.left : self.left + self.side].contiguous(memory_format=torch.channels_last)
            frames = torch.nn.functional.interpolate(square, (SIZE, SIZE), mode="bilinear", antialias=True)
        return {"frames": frames}


def cpu_seconds() -> float:
    """Counts this process and the live ones below it, which include framepipe's helpers."""
    stats = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            stats[pid] = Path("/proc", pid, "stat").read_text().rpartition(")")[2].split()

    def ticks(pid: str) -> int:
        return int(stats[pid][11]) + int(stats[pid][12]) + sum(ticks(child) for child, fields in stats.items() if fields[1] == pid)

    return ticks(str(os.getpid())) / os.sysconf("SC_CLK_TCK")


def compare(job: str, videos: list[Path], arguments: argparse.Namespace) -> None:
    paths = [videos[i % len(videos)] for i in range(arguments.clips)]
    ours = ClipDataset([{"path": path, "name": str(i)} for i, path in enumerate(paths)], LENGTH, STRIDE, SIZE)

    def load(data: Dataset[Item]) -> DataLoader[Item]:
        return DataLoader(data, batch_size=BATCH, num_workers=arguments.workers, persistent_workers=True)

    loaders = {"framepipe": load(ours)}
    starts = [start for batch in loaders["framepipe"] for start in batch["indices"][:, 0].tolist()]
    for tool, in_decoder in (("torchcodec, resizing in the decoder", True), ("torchcodec, resizing in PyTorch", False)):
        loaders[tool] = load(Torchcodec(list(zip(paths, starts, strict=True)), in_decoder))
        for mine, theirs in zip(loaders["framepipe"], loaders[tool], strict=True):
            if (distance := (mine["frames"].float() - theirs["frames"]).abs().mean()) > 4:
                raise SystemExit(f"{job}: the frames of {tool} are {distance:.1f} levels from framepipe's")

    walls: dict[str, list[float]] = {tool: [] for tool in loaders}
    cpus: dict[str, list[float]] = {tool: [] for tool in loaders}
    for _ in range(arguments.rounds):
        for tool, loader in loaders.items():
            cpu, wall = cpu_seconds(), time.perf_counter()
            for _ in loader:
                pass
            walls[tool].append(time.perf_counter() - wall)
            cpus[tool].append(cpu_seconds() - cpu)
    for tool in loaders:
        wall, cpu = statistics.median(walls[tool]), statistics.median(cpus[tool])
        lead = wall / statistics.median(walls["framepipe"])
        print(f"{job:4} {tool:36} {len(paths) / wall:6.1f} clips/s {1000 * cpu / len(paths):6.1f} ms of CPU a clip {lead:5.2f} times framepipe's time")


def make_avi(source: Path, folder: Path) -> list[Path]:
    """Makes 40 clips like UCF101's, as bench/peers does."""
    options = "-an -vf fps=25,scale=320:240,setsar=1,format=yuv420p -frames:v 175 -c:v mpeg4 -vtag XVID -g 12 -q:v 4"
    first, *others = videos = [folder / f"{number}.avi" for number in range(40)]
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-stream_loop", "-1", "-i", source, *options.split(), first], check=True)
    for other in others:
        shutil.copy(first, other)
    return videos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", type=Path, help="a folder with clips/*.mp4, and with avi/*.avi or hd.mp4 to make those from")
    parser.add_argument("--jobs", nargs="+", choices=["mp4", "avi"], default=["mp4", "avi"])
    parser.add_argument("--clips", type=int, default=160, help="in a round")
    parser.add_argument("--rounds", type=int, default=5, help="of which the median is shown")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    if "mp4" in arguments.jobs:
        compare("mp4", sorted(arguments.inputs.glob("clips/*.mp4")), arguments)
    if "avi" in arguments.jobs:
        with tempfile.TemporaryDirectory() as folder:
            compare("avi", sorted(arguments.inputs.glob("avi/*.avi")) or make_avi(arguments.inputs / "hd.mp4", Path(folder)), arguments)


if __name__ == "__main__":
    main()
