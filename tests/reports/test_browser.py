"""The pages, in Chromium."""

import pytest
from support import later, look_over, lots, shell, watched_page

pytestmark = pytest.mark.slow
TAG = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    with watched_page() as page:
        yield page


def look_over_the_model(page):
    look_over(page)
    assert "times chance, and" in page.locator(".verdict").inner_text()
    for chart in ("Precision-recall curve", "Calibration", "Events caught against rows reviewed"):
        drawn = page.get_by_role("img", name=chart).locator(".trace").bounding_box()
        assert min(drawn["width"], drawn["height"]) > 50
    for heading in (
        "Confusion matrix",
        "Columns that matter",
        "Members",
        "Results by subgroup",
        "Data quality",
    ):
        assert page.get_by_role("heading", name=heading).is_visible()
    assert page.get_by_role("cell", name=TAG).first.is_visible()


def test_the_index_leads_to_a_table_s_verdict_charts_and_history(site, page):
    site.add(lots(600).rename(columns={"heat": TAG}), id="lot", augmentation="auto")
    site.drop("bad.csv", "lot,failed\n1,maybe\n")
    site.drop("today.csv", later().rename(columns={"heat": TAG}).drop(columns="failed"))
    status = site.run()

    page.goto(site.workspace.index.as_uri())
    look_over(page)
    assert f"{status['champion']['auprc']:.3f}" in page.locator("table").inner_text()
    page.get_by_role("link", name="lots").click()

    assert page.locator(".verdict").inner_text().startswith("Version 1 is serving")
    assert "bad.csv is quarantined" in page.locator(".alert").inner_text()
    look_over_the_model(page)
    page.get_by_text("Fidelity, and the synthetic events").click()
    assert page.get_by_role("img", name="t-SNE").first.is_visible()
    look_over(page)
    page.get_by_role("link", name="All tables").click()
    assert page.title().startswith("All tables")


def test_fit_writes_the_same_page(tmp_path, page):
    lots(600).rename(columns={"heat": TAG}).to_csv(tmp_path / "lots.csv", index=False)
    shell(
        tmp_path, "rarecast", "fit", "lots.csv", "--label", "failed", "--costs", 1, 9, "-o", "model"
    )

    page.goto((tmp_path / "model" / "index.html").as_uri())

    look_over_the_model(page)
    assert "0.100" in page.locator(".tiles").inner_text()
