"""The general CSV reader: polars, on the grid as one column."""

import os

# Polars reads this as it loads. Each worker has one core.
os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import polars as pl

from .decode import Grid

# It parses these faster than 16-bit numbers.
_SCHEMA = pl.Schema({"c": pl.Int32})


def csv(file: bytes) -> Grid:
    """Reads whole degrees, bare or under a header and beside row numbers."""
    is_numbered, first_end = file.startswith(b","), file.index(b"\n")
    width = file.count(b",", 0, first_end) + 1
    # With the comma as the end of a line, only the few real line ends need replacing.
    cells = (file[first_end + 1 :] if is_numbered else file).replace(b"\n", b",")
    try:
        column = pl.read_csv(
            cells, has_header=False, separator=";", eol_char=",", quote_char=None, schema=_SCHEMA
        )
    except pl.exceptions.PolarsError as error:
        raise ValueError(error) from None
    grid = column.to_series().to_numpy().reshape(-1, width)
    return (grid[:, 1:] if is_numbered else grid).astype(np.uint16)
