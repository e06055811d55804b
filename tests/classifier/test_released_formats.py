"""What a released version saved must go on opening. Add files for a new format; change none."""

import tarfile
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rarecast import RareEventClassifier
from rarecast.classifier.storage import _CLASSES, FORMAT

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_released_model_gives_the_scores_that_it_gave(version, tmp_path):
    with tarfile.open(RELEASED / f"model-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    rows = pd.read_csv(tmp_path / "scores.csv")

    risk = RareEventClassifier.load(tmp_path).predict_proba(rows)[:, 0]

    assert_allclose(risk, rows["risk"], atol=1e-4)


def test_no_stored_field_changes_without_a_new_format():
    stored = [
        f"{name}: {' '.join(field.name for field in fields(kind))}"
        for name, kind in sorted(_CLASSES.items())
    ]

    assert stored == (RELEASED / f"fields-{FORMAT}.txt").read_text().splitlines()
