import os

import pytest
from hypothesis import HealthCheck, settings
from support import Site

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


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")
