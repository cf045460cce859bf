"""The general CSV reader: polars, on the grid as one column."""

import os

# Polars reads this as it loads. Each worker has one core.
os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import polars as pl

from .decode import Grid

# It parses 32-bit integers faster than 16-bit ones.
_WHOLE, _DECIMAL = pl.Schema({"c": pl.Int32}), pl.Schema({"c": pl.Float32})


def csv(file: bytes) -> Grid:
    """Reads a grid that is bare, or under a header and beside row numbers."""
    is_numbered, first_end = file.startswith(b","), file.index(b"\n")
    width = file.count(b",", 0, first_end) + 1
    # With the comma as the end of a line, only the few real line ends need replacing.
    cells = (file[first_end + 1 :] if is_numbered else file).replace(b"\n", b",")
    has_decimals = b"." in file[:first_end]
    schema = _DECIMAL if has_decimals else _WHOLE
    try:
        column = pl.read_csv(
            cells, has_header=False, separator=";", eol_char=",", quote_char=None, schema=schema
        )
    except pl.exceptions.PolarsError as error:
        raise ValueError(error) from None
    grid = column.to_series().to_numpy().reshape(-1, width)
    return (grid[:, 1:] if is_numbered else grid).astype(np.float32 if has_decimals else np.uint16)
