import contextlib
import itertools
import shutil

import pytest

pytest.register_assert_rewrite("faults.rig")

from faults.rig.files import Files  # noqa: E402
from faults.rig.postgres import Postgres  # noqa: E402
from faults.rig.seaweed import Seaweed  # noqa: E402
from faults.rig.site import Site  # noqa: E402


@pytest.fixture(scope="session")
def home(shared_folder):
    (shared_folder / "faults").mkdir()
    return shared_folder / "faults"


@pytest.fixture(scope="session")
def files(home):
    return Files(home)


@pytest.fixture(scope="session")
def postgres(home):
    with Postgres(home) as server:
        yield server


@pytest.fixture(scope="session")
def seaweed(home):
    with Seaweed(home) as server:
        yield server


@pytest.fixture(scope="session", autouse=True)
def _start_seaweed_early(request):
    """It may take no write in its first 20 s, so it starts first and its tests come last."""
    if shutil.which("weed") and any("seaweed" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("seaweed")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: "seaweed" in item.fixturenames)


@pytest.fixture(scope="session")
def trained(home, postgres, files):
    """A backup of a store with champions. Restoring it is quicker than training again."""
    with Site(home / "first", postgres.new_database()) as site:
        files.teach(site.serve())
        site.run("backup", home / "trained")
    return home / "trained"


@pytest.fixture
def sites(folder):
    """Makes empty sites, whose processes end with the test."""
    names = (folder / f"site-{number}" for number in itertools.count())
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Site(next(names), *arguments, **options))


@pytest.fixture
def empty_site(sites, postgres):
    return sites(postgres.new_database())


@pytest.fixture
def site(empty_site, trained):
    empty_site.run("restore", trained)
    return empty_site
