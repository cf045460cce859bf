import tempfile
from pathlib import Path

import pytest


def _folder():
    # Not pytest's own: under root, Postgres runs as another user, who cannot enter that.
    with tempfile.TemporaryDirectory(prefix="meltwatch-") as name:
        Path(name).chmod(0o711)
        yield Path(name)


folder = pytest.fixture(_folder, name="folder")
shared_folder = pytest.fixture(_folder, name="shared_folder", scope="session")
