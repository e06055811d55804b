import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rarecast.drift.detection import Drift, detect_drift
from rarecast.reports.drift_page import write_drift_page

MARKUP = "</script><b>bold"


def rows(count, seed):
    rng = np.random.default_rng(seed)
    numbers = pd.DataFrame(rng.normal(size=(count, 7))).add_prefix("s")
    return numbers.assign(tool=rng.choice(["A", "B"], count))


REFERENCE = rows(400, 0)


@pytest.fixture
def draw(tmp_path):
    def draw(reference, batch, drift=None, heading=""):
        path = tmp_path / "page.html"
        write_drift_page(path, reference, batch, drift or detect_drift(reference, batch), heading)
        page = path.read_text()
        data = json.loads(re.search(r"^\s*var metric_\w+ = (.*);$", page, re.MULTILINE)[1])
        headline, table = data["widgets"][0]["widgets"]
        return page, headline["params"]["counters"][0], table["params"]["data"]

    return draw


def test_the_page_gives_our_verdicts_in_our_order_and_words(draw):
    batch = rows(100, 1).assign(s1=lambda r: (r["s1"] + 1.5).astype(str), s5=None)

    _, headline, table = draw(REFERENCE, batch)

    assert headline == {"label": "Drift was found in 2 of 8 columns.", "value": "Drift detected"}
    assert [(row["column_name"], row["data_drift"], row["stattest_name"]) for row in table] == [
        ("s5", "Detected", "is missing in every row, against 0%"),
        ("s1", "Detected", "is higher"),
    ]
    assert table[1]["reference_distribution"]["x"] == table[1]["current_distribution"]["x"]


def test_a_page_on_request_draws_the_first_few_and_finds_nothing(draw):
    _, headline, table = draw(REFERENCE, rows(100, 1))

    assert headline["value"] == "No drift"
    assert [row["data_drift"] for row in table] == ["Not Detected"] * 5


def test_stored_findings_and_their_columns_are_enough(draw):
    batch = rows(100, 1).assign(s2=1e300, s3=3e17)
    drift = detect_drift(REFERENCE, batch)
    stored = replace(drift, findings=drift.findings[:2])

    _, headline, _ = draw(REFERENCE[stored.columns], batch[stored.columns], stored)

    assert "at least 2 of 8 columns" in headline["label"]


def test_text_stays_text_and_rare_levels_stay_hidden(draw):
    batch = rows(100, 1).assign(tool=[MARKUP] * 96 + ["Ada Lovelace"] * 4)
    reference, batch = (r.rename(columns={"tool": MARKUP, "s0": 0}) for r in (REFERENCE, batch))

    page, _, table = draw(reference, batch, heading=f"Lots {MARKUP}")

    assert len(table) == 1
    assert "<b>bold" not in page
    assert "Lots &lt;/script&gt;&lt;b&gt;bold" in page
    assert "Lovelace" not in page


def test_a_table_with_nothing_to_test_still_gets_a_page(tmp_path):
    write_drift_page(tmp_path / "page.html", REFERENCE, REFERENCE, Drift([]), "Lots")

    assert "No column could be tested" in (tmp_path / "page.html").read_text()
