"""What can be measured. To add a row, write a module beside this one and name its function here."""

from collections.abc import Callable, Sequence

from ..bench import Bench
from ..report import Comparison, Figure
from . import footprint, forecast, ingest, live, porosity, train_lstm

ROWS: dict[str, Callable[[Bench], Sequence[Comparison | Figure]]] = {
    "csv-full": porosity.FULL_CSV.measure,
    "csv-crop": porosity.CROPPED_CSV.measure,
    "png": porosity.PNG.measure,
    # Before the emission rows, whose champion only Meltwatch would load.
    "footprint": footprint.measure,
    "forecast": forecast.measure,
    "live": live.measure,
    "ingest": ingest.measure,
    "train-lstm": train_lstm.measure,
}
