import os
import shutil

import pytest
from hypothesis import HealthCheck, settings
from support import Site

from rarecast.workspace.scaffold import commit_workspace, create_workspace
from rarecast.workspace.tools import TELEMETRY_OFF

os.environ.update(TELEMETRY_OFF)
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
