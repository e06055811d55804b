"""CTGAN, TVAE, TabDDPM and ForestDiffusion."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from rarecast import CTGANSampler, ForestDiffusionSampler, TabDDPMSampler, TVAESampler, synthesize
from rarecast.augment import ctgan, tabddpm, tvae
from rarecast.augment.generators import GENERATORS, generate
from rarecast.augment.layout import Layout
from rarecast.augment.mixed import Groups, Mixed, Modal, with_gumbel_noise
from rarecast.augment.space import LikeliestSpace
from rarecast.augment.task import Task
from rarecast.errors import RarecastError
from rarecast.models.compute import Compute

SAMPLERS = [CTGANSampler, TVAESampler, TabDDPMSampler, ForestDiffusionSampler]
rng = np.random.default_rng(0)
HOT = rng.random(260) < 0.4
# Two clusters, which `line` names. A generator that has not learned mixes them up.
X = pd.DataFrame(
    {
        "heat": (10 * HOT + rng.normal(size=260)).round(2),
        "line": np.where(HOT, "hot", "cold"),
        "dose": pd.Series(rng.integers(1, 5, 260)).mask(rng.random(260) < 0.3),
    }
)
y = np.arange(260) < 200


def made_by(sampler, frame=X, labels=y, count=300):
    sampler.set_params(sampling_strategy={1: labels.sum() + count}, random_state=0)
    return sampler.fit_resample(frame, labels.astype(int))[0][len(frame) :]


@pytest.mark.filterwarnings("ignore:After over-sampling")
@pytest.mark.parametrize(
    "sampler",
    [
        # In its usual 300 steps, CTGAN has only begun to.
        pytest.param(CTGANSampler(effort=3), marks=pytest.mark.slow),
        TVAESampler(),
        TabDDPMSampler(effort=0.5),
        ForestDiffusionSampler(effort=0.5),
    ],
    ids=repr,
)
def test_it_learns_how_a_number_goes_with_a_level(sampler):
    rows = made_by(sampler)

    assert ((rows["heat"] > 5) == (rows["line"] == "hot")).mean() > 0.8
    assert (rows["line"] == "hot").mean() == pytest.approx(0.4, abs=0.15)
    assert rows["heat"].between(X["heat"][y].min(), X["heat"][y].max()).all()
    assert rows["heat"].nunique() > 100
    assert set(rows["dose"].dropna()) <= {1, 2, 3, 4}


@pytest.mark.filterwarnings("ignore:After over-sampling")
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_seed_gives_the_same_rows_and_leaves_torch_s_generator_alone(sampler):
    before = torch.get_rng_state()

    rows, again = (made_by(sampler(effort=0.005), count=20) for _ in range(2))

    assert rows.equals(again)
    assert torch.equal(before, torch.get_rng_state())


CELLS = {
    "number": st.floats(-1e9, 1e9) | st.just(np.nan),
    "text": st.sampled_from(["a", "b", None]),
    "constant": st.just(7.5),
    "empty": st.just(np.nan),
}


@settings(max_examples=12)
@pytest.mark.parametrize("sampler", SAMPLERS)
@given(st.data(), st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=3))
def test_any_small_table_gives_rows_of_its_own_values(sampler, data, kinds):
    columns = [data.draw(st.lists(CELLS[kind], min_size=20, max_size=20)) for kind in kinds]
    frame = pd.DataFrame(dict(enumerate(columns)))

    rows = made_by(sampler(effort=0.003), frame, np.arange(20) < 8, count=3)

    for column, kind in enumerate(kinds):
        real, made = frame[column][:8], rows[column]
        assert real.isna().any() or made.notna().all()
        is_own = made.isin(real) if kind == "text" else made.between(real.min(), real.max())
        assert (is_own | made.isna()).all()


@pytest.mark.parametrize("method", ["ctgan", "tvae", "tabddpm", "forest_diffusion"])
def test_each_order_learns_from_its_own_rows_and_a_deadline_cuts_it_short(method):
    codes = (np.arange(40) + 1000 * (np.arange(40) >= 20))[:, None].astype(np.float32)
    layout, events = Layout.fit(codes, np.array([False])), np.ones(40, dtype=bool)
    orders = [(codes[:, 0] < 1000, 7), (codes[:, 0] >= 1000, 9)]
    endless, late = GENERATORS[method].set(effort=1000), Compute("cpu", 1, 0, deadline=0)

    low, high = generate(endless, codes, events, layout, orders, late)

    assert (len(low), len(high)) == (7, 9)
    assert low.max() < 1000 < high.min()


@pytest.mark.parametrize("module", [ctgan, tvae, tabddpm])
def test_training_and_drawing_stay_on_their_device(module, monkeypatch):
    # The fused optimisers take no meta tensors.
    for optimizer in (torch.optim.Adam, torch.optim.AdamW):
        monkeypatch.setattr(optimizer, "step", lambda self: None)
    monkeypatch.setattr(tabddpm, "STRIDE", 500)
    codes = np.column_stack([X["heat"], HOT, X["dose"]])[:30]
    layout = Layout.fit(codes, np.array([False, True, False]))
    task = Task(layout, codes, codes[:0], 0, np.random.default_rng(0))

    _, draw = module._fit(1, task, Compute("meta", 1, 0))

    assert all(part.is_meta and len(part) == 4 for part in draw(4))


def test_the_modal_encoding_comes_back_as_the_rows_were():
    codes = np.column_stack([X["heat"], HOT, X["dose"]])
    layout = Layout.fit(codes, np.array([False, True, False]))
    task = Task(layout, codes, codes[:0], 0, np.random.default_rng(0))
    modal = Modal(Mixed(LikeliestSpace(layout, codes), task), task.rng)

    decoded = modal.decode(modal.numbers, modal.levels)

    assert modal.widths[0] >= 2
    np.testing.assert_allclose(np.sort(decoded, axis=0), np.sort(codes, axis=0), atol=0.011)


def test_gumbel_noise_draws_each_group_s_levels_by_their_chances():
    chances = torch.tensor([0.2, 0.8, 1.0, 0.1, 0.3, 0.6])
    groups = Groups([2, 1, 3], "cpu")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        drawn = groups.likeliest(with_gumbel_noise(chances.log().expand(20_000, -1)))

    assert torch.allclose(groups.log_softmax(chances.log()[None] + 3).exp()[0], chances)
    assert torch.allclose(drawn.mean(dim=0), chances, atol=0.02)


@pytest.mark.filterwarnings("ignore:After over-sampling")
def test_forest_diffusion_keeps_a_wide_category_s_levels_and_what_they_go_with():
    draws = np.random.default_rng(1)
    depot = draws.zipf(1.4, 260) % 20
    frame = pd.DataFrame({"km": draws.normal(depot, 0.3), "depot": [f"d{n}" for n in depot]})

    rows = made_by(ForestDiffusionSampler(effort=0.5), frame)

    assert (rows["depot"].str[1:].astype(int) - rows["km"]).abs().lt(1).mean() > 0.6
    assert rows["depot"].nunique() >= 15


def test_mistakes_name_their_remedy():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 301)))
    with pytest.raises(RarecastError, match=r"at most 300 .* have 301"):
        synthesize(wide, np.arange(20) < 9, 5, method="forest_diffusion")
    with pytest.raises(RarecastError, match="effort must be above 0"):
        TVAESampler(effort=0).fit_resample(X, y)
