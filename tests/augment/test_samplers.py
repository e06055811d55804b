import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.utils.estimator_checks import parametrize_with_checks
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder
from support import features_and_label

import rarecast

SAMPLERS = [getattr(rarecast, name)() for name in dir(rarecast) if name.endswith("Sampler")]
for sampler in SAMPLERS:
    sampler.set_params(random_state=0, device="cpu")
    if hasattr(sampler, "effort"):
        sampler.set_params(effort=0.003)
X, y = features_and_label()


# The baselines differ only in their generator, so the quickest stands for all in these many fits.
@parametrize_with_checks(
    [one for one in SAMPLERS if not hasattr(one, "effort") or type(one) is rarecast.TabDDPMSampler]
)
def test_it_is_an_imbalanced_learn_sampler(estimator, check):
    check(estimator)


@pytest.mark.parametrize("sampler", SAMPLERS, ids=lambda sampler: type(sampler).__name__)
def test_it_takes_text_into_a_pipeline(sampler):
    encoder = make_column_transformer((OneHotEncoder(), ["tool"]), remainder="passthrough")

    pipeline = make_pipeline(sampler, encoder, LogisticRegression(max_iter=999))

    assert pipeline.fit(X, y).predict(X).mean() > y.mean()


def test_real_rows_come_back_first_and_unchanged():
    rows = X.assign(level=pd.Categorical(X["tool"]), odd=np.where(X.index % 9, 1.0, np.inf))
    rows = rows.rename(columns={"flow": 7}).set_axis(X.index + 1000)
    labels = y.map({0: "sound", 1: "failed"})

    grown, grown_labels = rarecast.CopulaSampler(sampling_strategy=0.5).fit_resample(rows, labels)

    pd.testing.assert_frame_equal(grown[:400], rows.reset_index(drop=True))
    assert (grown_labels == "failed").sum() == (labels == "sound").sum() // 2
