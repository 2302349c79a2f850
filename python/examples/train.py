"""Trains a small video classifier on a folder that has a folder for each class.

python train.py videos/train videos/val
"""

from __future__ import annotations

import argparse

import torch
from torch import nn
from torch.utils.data import DataLoader

from framepipe.torch import ClipDataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="a folder of class folders, or a table with the columns path and label")
    parser.add_argument("validation", help="the same, with other videos")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--size", type=int, default=112)
    arguments = parser.parse_args()

    train = ClipDataset(arguments.train, length=8, stride=2, size=arguments.size, crop="random-resized", flip=0.5, skip_errors=True)
    validation = ClipDataset(arguments.validation, length=8, stride=2, size=arguments.size, position="center", classes=train.classes)
    batches = DataLoader(train, batch_size=4, shuffle=True, num_workers=2, persistent_workers=True)

    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv3d(3, 16, kernel_size=3, stride=2),
        nn.ReLU(),
        nn.Conv3d(16, 32, kernel_size=3, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool3d(1),
        nn.Flatten(),
        nn.Linear(32, len(train.classes)),
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    def predict(frames: torch.Tensor) -> torch.Tensor:
        # Bytes travel from the workers faster than floats. Conv3d takes the channels before the frames.
        scores: torch.Tensor = model(frames.transpose(1, 2) / 127.5 - 1)
        return scores

    for epoch in range(arguments.epochs):
        train.set_epoch(epoch)
        total = 0.0
        for batch in batches:
            loss = nn.functional.cross_entropy(predict(batch["frames"]), batch["label"])
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / len(batches):.3f}")

    with torch.no_grad():
        right = sum(int((predict(batch["frames"]).argmax(1) == batch["label"]).sum()) for batch in DataLoader(validation, batch_size=4))
    print(f"{right} of {len(validation)} validation clips are right, and {len(train.skipped)} training videos were skipped")


if __name__ == "__main__":
    main()
