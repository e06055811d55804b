"""What the reported figures must show when there is nothing to learn."""

import numpy as np
import pytest
from support import features_and_label, noise

from rarecast import RareEventClassifier


def fitted(X, y, augmentation="none", **keys):
    return RareEventClassifier(augmentation=augmentation, random_state=0).fit(X, y, **keys)


def test_noise_with_smote_scores_at_chance():
    evaluation = fitted(*noise(1000, 30, seed=0), "smote").evaluate()

    assert evaluation.overall.auprc < 0.07
    assert not evaluation.beats_chance


def test_wide_noise_scores_at_chance_though_columns_are_selected():
    evaluation = fitted(*noise(400, 40, seed=0, columns=500)).evaluate()

    assert evaluation.overall.auprc < 0.17
    assert not evaluation.beats_chance


def test_repeat_patients_with_random_labels_score_at_chance():
    X, y = noise(100, 25, seed=0)
    patient = np.arange(100).repeat(5)
    visits = X.iloc[patient] + np.random.default_rng(1).normal(0, 0.01, (500, 10))

    assert not fitted(visits, y[patient], groups=patient).evaluate().beats_chance
    assert fitted(visits, y[patient]).evaluate().overall.auprc > 0.9


def test_repeated_rows_with_random_labels_score_at_chance():
    X, y = noise(150, 30, seed=0)
    copies = np.arange(150).repeat(4)

    assert not fitted(X.iloc[copies], y[copies]).evaluate().beats_chance


def test_oversampling_leaves_the_mean_risk_at_the_event_rate():
    X, y = noise(3000, 60, seed=0)
    fresh, fresh_y = noise(3000, 60, seed=1)

    model = fitted(X.add(0.6 * y, axis=0), y, "smote")

    risk = model.predict_proba(fresh.add(0.6 * fresh_y, axis=0))[:, 1]
    assert risk.mean() == pytest.approx(0.02, abs=0.006)


def test_with_time_the_figure_comes_from_the_latest_rows():
    X, y = features_and_label(800)
    X.loc[600:, "heat"] *= -1

    evaluation = fitted(X, y, time=np.arange(800), groups=np.arange(800) // 7).evaluate()

    assert evaluation.method == "forward"
    assert 200 <= evaluation.overall.rows < 300
    assert not evaluation.beats_chance
    assert evaluation.new_entities.rows < evaluation.overall.rows


def test_a_file_sorted_by_label_does_not_show_through_equally_common_levels():
    X, _ = noise(600, 60, seed=0, columns=1)
    y, patient = np.arange(600) < 60, np.arange(600) // 2

    model = fitted(X.assign(bed=[f"bed {p}" for p in patient]), y, groups=patient)

    assert model.evaluate().overall.auprc < 0.2
