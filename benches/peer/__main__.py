"""Serves verdicts or forecasts."""

import argparse
from pathlib import Path

from . import app, workers


def main() -> None:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--port", type=int, required=True)
    common.add_argument("--model", type=Path, required=True)
    parser = argparse.ArgumentParser(prog="peer")
    kinds = parser.add_subparsers(dest="kind", required=True)
    kinds.add_parser("emission", parents=[common])
    porosity = kinds.add_parser("porosity", parents=[common])
    porosity.add_argument("--csv-reader", choices=["numpy", "polars"], default="numpy")
    porosity.add_argument("--database-url", required=True)
    porosity.add_argument("--kept", type=Path, required=True, help="the folder for flagged frames")
    options = parser.parse_args()
    workers.serve(
        lambda: (
            app.emission(options.model)
            if options.kind == "emission"
            else app.porosity(options.model, options.csv_reader, options.database_url, options.kept)
        ),
        options.port,
    )


main()
