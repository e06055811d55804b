import numpy as np
import pandas as pd
import pytest

from rarecast.studies.entrants import IFC
from rarecast.studies.generator_tests import compare
from rarecast.studies.measures import measure
from rarecast.studies.significance import permutation_p, rank_methods, trend_p, wilcoxon_holm

rng = np.random.default_rng(0)


def test_the_figures_of_a_known_confusion_matrix():
    y, flagged = np.arange(10) < 4, np.isin(np.arange(10), [0, 1, 2, 4, 5])

    found = measure(y, flagged.astype(float), flagged)

    assert (found["recall"], found["precision"], found["accuracy"]) == (0.75, 0.6, 0.7)
    assert found["f1"] == pytest.approx(2 / 3)
    assert found["g_mean"] == pytest.approx(0.5**0.5)
    assert measure(y, flagged.astype(float), np.zeros(10, dtype=bool))["precision"] == 0


def test_the_permutation_test_sees_a_better_model_and_not_another_scale():
    y, rows = np.arange(200) < 40, np.arange(200)
    good, useless = 3 * y + rng.normal(size=200), rng.normal(size=200)

    assert permutation_p(y, good, useless, rows) == 1 / 2001
    assert permutation_p(y, good, np.exp(good), rows) == 1
    # Two entities can be swapped in only four ways.
    assert permutation_p(y, good, useless, rows % 2) > 0.4


def test_friedman_and_nemenyi_follow_their_formulas():
    blocks = pd.DataFrame(np.tile(np.arange(6), (21, 1)), columns=list("abcdef"))

    ranking = rank_methods(blocks)

    assert ranking.ranks.to_dict() == {"f": 1, "e": 2, "d": 3, "c": 4, "b": 5, "a": 6}
    assert ranking.friedman_p < 1e-19
    assert ranking.critical_difference == pytest.approx(2.850 * (6 * 7 / (6 * 21)) ** 0.5, abs=1e-3)
    assert ranking.nemenyi_p["f", "d"] < 0.05 < ranking.nemenyi_p["f", "e"]
    assert rank_methods(blocks * 0).friedman_p == 1


def test_holm_multiplies_the_smallest_p_most():
    differences = pd.DataFrame(
        {"always": np.arange(1, 9), "never": 0, "mostly": [-1, *range(2, 9)]}
    )

    found = wilcoxon_holm(differences)

    assert found["p"].tolist() == [2 / 256, 1, 4 / 256]
    assert found["p_holm"].tolist() == [6 / 256, 1, 8 / 256]


def test_the_trend_test_has_a_direction():
    rising = pd.DataFrame(np.tile([1, 2, 3], (10, 1)))

    assert trend_p(rising) < 0.001
    assert trend_p(-rising) > 0.999


def test_a_planted_order_is_found_though_one_table_lacks_a_method():
    worth = {"none": 0, "SMOTE": 1, "S-FT 1": 2, IFC: 3, "S-FT II 3": 4}
    index = pd.MultiIndex.from_product(
        [list("abcdefg"), ["MLP", "XGBoost"], [1], [0, 1], worth],
        names=["table", "classifier", "seed", "fold", "variant"],
    )
    results = index.to_frame(index=False).query("table != 'a' or variant != 'SMOTE'")
    score = results["variant"].map(worth) + rng.normal(0, 0.01, len(results))
    method = np.where(results["variant"].str.startswith("S-"), "flow_vae", "other")

    _, _, found = next(compare(results.assign(f1=score, method=method)))

    tests = pd.DataFrame(found.tests).set_index(["test", "comparison"])
    assert list(found.rankings["all methods"].ranks.index) == [IFC, "SMOTE", "none"]
    assert tests.loc["Wilcoxon", f"{IFC} against none"]["gain"] == pytest.approx(3, abs=0.02)
    assert tests.loc["Wilcoxon", f"{IFC} against none"]["n_blocks"] == 12
    assert tests.loc["Page", "S-FT rises with depth"]["p"] < 0.001
