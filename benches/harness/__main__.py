"""The command line."""

import argparse
import json
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import BenchError, processes, report
from .bench import BENCHES, Bench
from .rows import ROWS


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benches/run",
        description="Measures Meltwatch against its peers. Needs wrk and Postgres. "
        "The rows csv-full, csv-crop, png and footprint also need MELTWATCH_REAL_DATA.",
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)} (default: all)")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="default: the release build")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="turns of each side (default: 3)")
    parser.add_argument("--seconds", type=int, default=3, metavar="S", help="of each turn (default: 3)")
    options = parser.parse_args()
    if unknown := [row for row in options.rows if row not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; choose from {', '.join(ROWS)}")
    if min(options.rounds, options.seconds) < 1:
        parser.error("--rounds and --seconds must be at least 1")
    return options


def release_build() -> Path:
    command = ["cargo", "metadata", "--format-version=1", "--no-deps", "--manifest-path"]
    metadata = json.loads(processes.output([*command, BENCHES.parent / "Cargo.toml"]))
    return Path(metadata["target_directory"], "release", "meltwatch")


def main() -> None:
    options = parse()
    binary = (options.binary or release_build()).resolve()
    if not binary.is_file():
        raise BenchError(f"{binary} does not exist: run `cargo build --release`, or give --binary")
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="meltwatch-bench-")))
        bench = Bench(binary, options.rounds, options.seconds, folder, cleanup)
        lines = [line for row in options.rows or ROWS for line in ROWS[row](bench)]
    print(report.table(lines))
    print(f"\n{report.machine()}; medians of {options.rounds} rounds, with {options.seconds} s of load each.")


# Leaving by an exception stops the servers and deletes the folder.
signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    main()
except BenchError as error:
    sys.exit(f"error: {error}")
except KeyboardInterrupt:
    sys.exit(130)
