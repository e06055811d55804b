import os
import shutil

import pytest
from hypothesis import HealthCheck, settings
from support import Site, lots

from rarecast.workspace.scaffold import commit_workspace, create_workspace
from rarecast.workspace.tools import TELEMETRY_OFF, collect_garbage_seldom

os.environ.update(TELEMETRY_OFF)
collect_garbage_seldom()
# A developer's own registry must get no test models.
os.environ.pop("MLFLOW_TRACKING_URI", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def empty_workspace(tmp_path_factory):
    workspace = create_workspace(tmp_path_factory.mktemp("empty"))
    commit_workspace(workspace)
    return workspace.root


@pytest.fixture
def site(empty_workspace, tmp_path):
    return Site(shutil.copytree(empty_workspace, tmp_path / "site", symlinks=True))


@pytest.fixture(scope="session")
def trained_workspace(empty_workspace, tmp_path_factory):
    root = tmp_path_factory.mktemp("trained") / "site"
    Site(shutil.copytree(empty_workspace, root, symlinks=True)).add(lots(600), id="lot").run()
    return root


@pytest.fixture
def trained(trained_workspace, tmp_path):
    """A site whose `lots` has a champion. The registry cannot be moved, and is made anew."""
    registry = shutil.ignore_patterns("mlflow*")
    site = Site(
        shutil.copytree(trained_workspace, tmp_path / "site", symlinks=True, ignore=registry)
    )
    site.table = site.workspace.table("lots")
    return site
