import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import features_and_label

from rarecast import FlowVAESampler
from rarecast.augment import flow_stage
from rarecast.augment.flow_model import FLOWS, LATENT, FlowModel, flow
from rarecast.augment.flow_training import ProgressRule
from rarecast.augment.layout import Layout
from rarecast.augment.space import Space
from rarecast.models.batched import Optimizer

X, y = features_and_label(120)


@given(st.integers(0, 1000))
def test_the_flows_log_determinant_is_their_jacobians(seed):
    rng = np.random.default_rng(seed)
    shapes = {"flow.u": LATENT, "flow.w": LATENT, "flow.b": 1}
    params = {k: torch.tensor(rng.normal(0, 0.6, (1, FLOWS, 1, n))) for k, n in shapes.items()}
    point = torch.tensor(rng.normal(size=LATENT))

    jacobian = torch.autograd.functional.jacobian(
        lambda z: flow(params, z[None, None])[0][0, 0], point
    )

    assert flow(params, point[None, None])[1].item() == pytest.approx(jacobian.logdet().item())


def test_a_step_stays_on_its_device():
    codes = np.array([[0.5, 0, 1], [np.nan, 1, 2], [2.0, 2, 0]])
    layout = Layout.fit(codes, np.array([False, True, False]))
    model = FlowModel(layout, 4, "meta")
    optimizer = Optimizer(model.initial_weights(2, np.random.default_rng(0)), "meta")
    x = torch.tensor(np.stack([Space(layout, codes).encode(codes)] * 2), device="meta")
    noise = torch.zeros(2, 3, LATENT, device="meta")

    optimizer.step(lambda params: model.losses(params, x, noise, 0.3).sum(), 0.001)

    assert optimizer.weights.is_meta


def test_training_goes_on_while_it_gains_more_than_validation_loses():
    def stops_at(training):
        rule = ProgressRule()
        for epoch, loss in enumerate(training):
            rule.is_best(loss, 10 + max(epoch - 8, 0) / 10)
            if rule.done:
                return epoch
        return None

    assert stops_at([5.0] * 30) == 9
    assert stops_at(5 * 0.9 ** np.arange(30)) is None


@pytest.mark.parametrize(
    ("prior", "depth", "schedule", "sources"),
    [
        ("bootstrap", 3, "I", [[1], [0.3, 0.7], [0.2, 0.3, 0.5]]),
        ("smote", 2, "II", [[1], [0.5] * 2]),
    ],
)
def test_each_stage_learns_from_its_schedules_mix(monkeypatch, prior, depth, schedule, sources):
    run, made, mixes = flow_stage.Stage.run, [], []

    def watched(stage, tasks, extra):
        earlier = [np.mean([(rows == row).all(axis=1).any() for row in extra[0]]) for rows in made]
        mixes.append([1 - sum(earlier), *earlier])
        made.extend(result := run(stage, tasks, extra))
        return result

    monkeypatch.setattr(flow_stage.Stage, "run", watched)
    sampler = FlowVAESampler(prior=prior, depth=depth, schedule=schedule, random_state=0)
    sampler.fit_resample(X, y)

    assert mixes == [pytest.approx(shares, abs=0.06) for shares in sources]


@pytest.mark.parametrize("columns", [list(X), ["heat"], ["tool"]], ids=str)
def test_the_papers_preset_doubles_events_that_are_not_rare_and_finds_them(columns):
    rows = X[:50].assign(tool=np.where(X["heat"][:50] > 0.2, "A", "B"))[columns]
    label = X["heat"][:50] > 0.2

    grown, labels = FlowVAESampler(preset="paper", random_state=0).fit_resample(rows, label)

    made = grown[50:]
    assert labels.sum() == 2 * label.sum()
    assert "heat" not in made or made["heat"].std() > 0.1
    assert "tool" not in made or set(made["tool"]) == {"A"}


@pytest.mark.parametrize("is_category", [[True, False, True], [False] * 3])
@pytest.mark.parametrize("token", [(), (4,)])
def test_the_gpus_way_to_sum_a_categorys_slots_agrees_with_the_cpus(is_category, token):
    layout = Layout.fit(np.array([[0.0, 0, 1], [1, 1, 2], [0, 2, 0]]), np.array(is_category))
    model = FlowModel(layout, 4, "cpu")
    slots = torch.rand(2, 3, int(layout.slots.sum()), *token)

    torch.testing.assert_close(model._summed_by_product(slots), model._by_category(slots))
