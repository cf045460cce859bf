"""Training the paper's design 2 at batch 32."""

from dataclasses import dataclass

from .. import BenchError, say
from ..bench import Bench, settings
from ..report import Comparison
from ..server import Server


@dataclass(frozen=True)
class Workload:
    name: str
    window: int
    units: int
    epochs_a_second: int
    """About as many as the peer gets through."""

    def measure(self, bench: Bench) -> list[Comparison]:
        dataset, epochs = bench.emission_dataset, self.epochs_a_second * bench.seconds
        with bench.meltwatch() as ours:
            windows = int(self._train(bench, ours, dataset, 1)["train/windows"])
            say(f"Training {self.name} for {epochs} epochs of {windows:,} windows")
            rates = bench.in_turn(
                lambda: windows * epochs / self._train(bench, ours, dataset, epochs)["fit_time_s"],
                lambda: self._peer(bench, windows, epochs),
            )
        return [Comparison(f"Train {self.name} at batch 32, against JAX", "windows/s", rates, target=5)]

    def _train(self, bench: Bench, ours: Server, dataset: str, epochs: int) -> dict[str, float]:
        changes = [
            "preset=paper",
            f"window={self.window}",
            f"hidden_units={self.units}",
            f"fit.epochs={epochs}",
        ]
        return dict(
            bench.client(ours, "train", "emission", "--dataset", dataset, *settings(changes))["metrics"]
        )

    def _peer(self, bench: Bench, windows: int, epochs: int) -> float:
        shape = (f"--windows={windows}", f"--steps={self.window}", f"--units={self.units}")
        report = bench.peer_job("train_lstm", *shape, f"--epochs={epochs}", f"--cache={bench.folder / 'jax'}")
        if None in (losses := report["losses"]) or losses[-1] >= losses[0]:
            raise BenchError(f"the peer's loss did not fall: {losses}")
        return float(report["windows"] / report["seconds"])


DESIGN_2 = Workload("design 2", window=10, units=6, epochs_a_second=12)
OTHER = Workload("design 2 with windows of 17 and 21 units", window=17, units=21, epochs_a_second=3)
