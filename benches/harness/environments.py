"""The Python environments, each installed when it is first needed.

As a program, this prints the harness's own interpreter, so it may import only the standard library.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import BENCHES, BenchError, cache, processes


def mlflow() -> Path:
    return _python("mlflow", "requirements/mlflow.txt", _pip)


def mlserver() -> Path:
    return _python("mlserver", "requirements/mlserver.txt", _pip)


def torch() -> Path:
    return _python("torch", "requirements/torch.txt", _conda_forge)


def _python(name: str, requirements: str, install: Callable[[Path, Path], None]) -> Path:
    file = BENCHES / requirements
    return cache.folder(name, partial(install, file), file.read_text()) / "bin" / "python"


def _pip(requirements: Path, home: Path) -> None:
    processes.output([sys.executable, "-m", "venv", home])
    processes.output([home / "bin" / "pip", "install", "--requirement", requirements])


def _conda_forge(requirements: Path, home: Path) -> None:
    options = ["--yes", "--override-channels", "--channel=conda-forge"]
    processes.output(["micromamba", "create", *options, "--prefix", home, "--file", requirements])


if __name__ == "__main__":
    try:
        print(_python("venv", "requirements.txt", _pip))
    except BenchError as error:
        sys.exit(f"error: {error}")
