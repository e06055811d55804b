"""Which members a design asks for."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rarecast.models.boosting import DEEP, SHALLOW, Boosted, fit_boosted
from rarecast.models.compute import Compute
from rarecast.models.design import Design, Family
from rarecast.models.forest import Forest, fit_forest
from rarecast.models.linear import Linear, fit_linear
from rarecast.models.member import Fold
from rarecast.models.network import Network
from rarecast.models.network_fitting import fit_network
from rarecast.models.network_training import NetworkSettings
from rarecast.models.svm import KernelMachine, fit_svm

AnyMember = Network | Boosted | Forest | KernelMachine | Linear
Fitter = Callable[[list[Fold], Compute], AnyMember]


def family_of(member: str) -> Family:
    return "trees" if member.startswith(("xgboost", "extra_trees")) else "smooth"


def portfolio(design: Design) -> list[dict[str, Fitter]]:
    """Rounds of members, each from its dearest to its cheapest. Later rounds are for spare time."""
    network = NetworkSettings(
        seriation="none" if design.seriation == "auto" else design.seriation,
        positional=design.positional_embedding,
        loss="log" if design.loss == "auto" else design.loss,
    )
    first: dict[str, Fitter] = {
        "network": partial(fit_network, settings=network),
        "xgboost_deep": partial(fit_boosted, settings=DEEP),
        "extra_trees": fit_forest,
        "xgboost_shallow": partial(fit_boosted, settings=SHALLOW),
        "svm": fit_svm,
        "logistic": fit_linear,
    }
    if not design.is_thorough:
        return [first]

    def patient(**changes: float) -> Fitter:
        settings = replace(network, copies=3, patience=6, most_checks=80, **changes)  # type: ignore[arg-type]
        return partial(fit_network, settings=settings)

    def slow(**changes: float) -> Fitter:
        return partial(fit_boosted, settings=DEEP | {"eta": 0.025} | changes, most_rounds=1500)

    second: dict[str, Fitter] = {
        "network_wide": patient(hidden=96, rate=0.006),
        "xgboost_slow": slow(max_depth=8, subsample=0.6),
        "extra_trees_greedy": partial(fit_forest, n_trees=100, columns=0.5),
        "svm_sharp": partial(fit_svm, sharpness=2, size=2),
    }
    third: dict[str, Fitter] = {
        "network_decayed": patient(hidden=64, weight_decay=0.3),
        "xgboost_plain": slow(max_depth=4, colsample_bynode=0.6, reg_lambda=1),
        "extra_trees_many": partial(fit_forest, n_trees=100),
    }
    return [first, second, third]
