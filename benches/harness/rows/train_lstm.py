"""Training the paper's design 2 at batch 32."""

from .. import BenchError
from ..bench import Bench, say
from ..report import Comparison
from ..server import Server

# About as many as the peer gets through.
_EPOCHS_A_SECOND = 12


def measure(bench: Bench) -> list[Comparison]:
    dataset, epochs = bench.emission_dataset, _EPOCHS_A_SECOND * bench.seconds
    with bench.meltwatch() as ours:
        windows = int(_train(bench, ours, dataset, 1)["train/windows"])
        say(f"Training design 2 for {epochs} epochs of {windows:,} windows")
        rates = bench.in_turn(
            lambda: windows * epochs / _train(bench, ours, dataset, epochs)["fit_time_s"],
            lambda: _peer(bench, windows, epochs),
        )
    return [Comparison("Train design 2 at batch 32, against JAX", "windows/s", rates, target=5)]


def _train(bench: Bench, ours: Server, dataset: str, epochs: int) -> dict[str, float]:
    options = ("--dataset", dataset, "--set", "preset=paper", "--set", f"fit.epochs={epochs}")
    return dict(bench.client(ours, "train", "emission", *options)["metrics"])


def _peer(bench: Bench, windows: int, epochs: int) -> float:
    options = (f"--windows={windows}", f"--epochs={epochs}", f"--cache={bench.folder / 'jax'}")
    report = bench.peer_job("train_lstm", *options)
    if None in (losses := report["losses"]) or losses[-1] >= losses[0]:
        raise BenchError(f"the peer's loss did not fall: {losses}")
    return float(report["windows"] / report["seconds"])
