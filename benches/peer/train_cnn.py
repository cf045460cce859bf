"""Trains the porosity networks on random frames with PyTorch, and reports how long that took once warm.

The layers mirror src/porosity/train/networks.rs. torch.compile makes the compact one slower.
"""

import argparse
import json
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing.synchronize import Barrier

import torch
from torch import Tensor, nn

_start: Barrier


def _block(channels: int, filters: int, depth: int) -> list[nn.Module]:
    layers = [nn.Conv2d(channels, filters, 3, padding=1)]
    for _ in range(depth - 1):
        layers += [nn.ReLU(inplace=True), nn.Conv2d(filters, filters, 3, padding=1)]
    return [*layers, nn.MaxPool2d(2), nn.ReLU(inplace=True)]


class Network(nn.Module):
    def __init__(self, kind: str, channels: int, side: int, measures: int) -> None:
        super().__init__()
        compact = kind == "compact"
        blocks = [(8, 1), (16, 1), (32, 1)] if compact else [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)]
        self.features = nn.Sequential()
        for filters, depth in blocks:
            self.features.extend(_block(channels, filters, depth))
            channels, side = filters, side // 2
        if compact:
            self.features.append(nn.AdaptiveAvgPool2d(1))
            head = [nn.Dropout(0.2), nn.Linear(channels + measures, 32), nn.ReLU(), nn.Linear(32, 2)]
        else:
            head = [nn.Linear(channels * side * side + measures, 4096), nn.ReLU(), nn.Linear(4096, 4096)]
            head += [nn.ReLU(), nn.Dropout(0.5), nn.Linear(4096, 2)]
        self.head = nn.Sequential(*head)

    def forward(self, images: Tensor, measures: Tensor) -> Tensor:
        return self.head(torch.cat([self.features(images).flatten(1), measures], dim=1))


def _fit(options: argparse.Namespace, fold: list[int]) -> tuple[float, float, float]:
    """When the training of one fold began and ended, and its last loss."""
    (training, validation), cores = fold, len(os.sched_getaffinity(0))
    torch.set_num_threads(max(1, cores // len(options.fold)))
    torch.set_flush_denormal(True)
    network = Network(options.network, options.channels, options.side, options.measures)
    network.to(memory_format=torch.channels_last)
    optimiser = (torch.optim.AdamW if options.optimiser == "adam" else torch.optim.SGD)(
        network.parameters(), lr=0.001, fused=True
    )
    count = training + validation
    images = torch.randn(count, options.side, options.side, options.channels)
    measures, labels = torch.randn(count, options.measures), torch.randint(2, (count,))

    def loss_of(batch: Tensor) -> Tensor:
        logits = network(images[batch].permute(0, 3, 1, 2), measures[batch])
        return nn.functional.cross_entropy(logits, labels[batch])

    def epoch(frames: int) -> float:
        network.train()
        for batch in torch.randperm(frames).split(options.batch_size):
            loss = loss_of(batch)
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
        if validation:
            network.eval()
            with torch.no_grad():
                for batch in torch.arange(training, count).split(options.batch_size):
                    loss_of(batch)
        return float(loss.detach())

    # Every shape of batch is seen once, so that kernels and memory are ready.
    epoch(options.batch_size + training % options.batch_size)
    _start.wait(600)
    began = time.monotonic()
    losses = [epoch(training) for _ in range(options.epochs)]
    return began, time.monotonic(), losses[-1]


def main() -> None:
    global _start
    parser = argparse.ArgumentParser(prog="peer.train_cnn")
    parser.add_argument("--network", choices=["compact", "vgg16"], required=True)
    parser.add_argument("--optimiser", choices=["adam", "sgd"], required=True)
    for number in ("channels", "side", "measures", "batch-size", "epochs"):
        parser.add_argument(f"--{number}", type=int, required=True)
    parser.add_argument("--fold", type=int, nargs=2, action="append", metavar=("TRAINING", "VALIDATION"))
    options = parser.parse_args()

    # Small networks gain less from threads than from training all folds at once, as Meltwatch does too.
    forking = multiprocessing.get_context("fork")
    _start = forking.Barrier(len(options.fold))
    with ProcessPoolExecutor(len(options.fold), forking) as pool:
        began, ended, losses = zip(*pool.map(partial(_fit, options), options.fold), strict=True)
    print(json.dumps({"seconds": max(ended) - min(began), "losses": losses}))


if __name__ == "__main__":
    main()
