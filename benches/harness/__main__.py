"""The command line."""

import argparse
import json
import signal
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from pathlib import Path

from . import BENCHES, BenchError, cache, processes, report, say
from .bench import Bench
from .rows import GROUPS, ROWS


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benches/run",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        description="Measures Meltwatch against its peers, and prints Markdown.\n"
        "Needs wrk and Postgres, and for PyTorch micromamba. The rows that serve frames,\n"
        "footprint and train-cnn also need MELTWATCH_REAL_DATA.\n"
        f"Peers and generated inputs are kept in {cache.HOME}.",
        epilog="groups and their rows:\n"
        + "\n".join(f"  {group:10}{' '.join(rows)}" for group, rows in GROUPS.items()),
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a row or a group (default: all)")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="default: the release build")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="turns of each side (default: 3)")
    parser.add_argument("--seconds", type=int, default=2, metavar="S", help="of each turn (default: 2)")
    parser.add_argument("--large", action="store_true", help="measure the features on large inputs")
    options = parser.parse_args()
    options.rows = [row for name in options.rows or GROUPS for row in GROUPS.get(name, [name])]
    if unknown := [row for row in options.rows if row not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; choose from {', '.join([*GROUPS, *ROWS])}")
    if min(options.rounds, options.seconds) < 1:
        parser.error("--rounds and --seconds must be at least 1")
    return options


def release_build() -> Path:
    command = ["cargo", "metadata", "--format-version=1", "--no-deps", "--manifest-path"]
    metadata = json.loads(processes.output([*command, BENCHES.parent / "Cargo.toml"]))
    return Path(metadata["target_directory"], "release", "meltwatch")


def measure(bench: Bench, row: str, table: report.Table) -> bool:
    """Prints a row's lines as they come. Its failure must not cost the rows after it."""
    start = time.perf_counter()
    try:
        for line in ROWS[row](bench):
            table.add(line)
    except Exception as error:
        say(f"{row} failed: {error if isinstance(error, BenchError) else traceback.format_exc()}")
        return False
    say(f"{row} took {time.perf_counter() - start:.0f} s")
    return True


def main() -> None:
    options = parse()
    binary = (options.binary or release_build()).resolve()
    if not binary.is_file():
        raise BenchError(f"{binary} does not exist: run `cargo build --release`, or give --binary")
    print(f"{report.machine()}; medians of {options.rounds} rounds, with {options.seconds} s of load each.")
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="meltwatch-bench-")))
        bench = Bench(binary, options.rounds, options.seconds, options.large, folder, cleanup)
        table = report.Table()
        failed = [row for row in options.rows if not measure(bench, row, table)]
    if failed:
        print(f"\nThese rows failed: {', '.join(failed)}.")
        sys.exit(1)


# Leaving by an exception stops the servers and deletes the folder.
signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    main()
except BenchError as error:
    sys.exit(f"error: {error}")
except KeyboardInterrupt:
    sys.exit(130)
