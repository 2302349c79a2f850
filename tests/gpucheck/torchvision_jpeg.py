"""Encodes or decodes one picture with torchvision until it is killed, and keeps a tally.

usage: torchvision_jpeg.py encode|decode PICTURE DEVICE TALLY
"""

import sys
import time

import torch
from torchvision import io

BATCH = 32


def main(kind: str, path: str, device: str, tally_path: str) -> None:
    file = io.read_file(path)
    pictures = [io.decode_jpeg(file).to(device)] * BATCH
    with open(tally_path, "w", buffering=1) as tally:
        while True:
            if kind == "encode":
                # The files are wanted on the host, where framepipe's end up too.
                torch.cat(io.encode_jpeg(pictures, quality=90)).cpu()
            else:
                # Reading a sample waits for the batch.
                io.decode_jpeg([file] * BATCH, device=device)[-1][0, 0, 0].item()
            print(time.time_ns(), BATCH, file=tally)


if __name__ == "__main__":
    main(*sys.argv[1:])
