"""What can be measured. To add a row, write a module beside this one and name its function here."""

from collections.abc import Callable

from ..bench import Bench
from ..report import Comparison
from . import footprint, porosity

ROWS: dict[str, Callable[[Bench], list[Comparison]]] = {
    "csv-full": porosity.FULL_CSV.measure,
    "csv-crop": porosity.CROPPED_CSV.measure,
    "png": porosity.PNG.measure,
    "footprint": footprint.measure,
}
