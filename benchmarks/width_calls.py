"""Every public Python call, and what a user would otherwise call. width.py runs them.

The libraries load only as they are used, because width.py's own memory would count in the peak of
every command that it starts.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path

from processes import Cost

import rarecast

NOT_TIMED = {
    "RarecastError": "it does no work",
    **dict.fromkeys(("design", "compute", "explainer"), "each only bundles settings"),
    "fit_labelled": "it is `fit`, as the `train` stage calls it",
}
ROWS_EXPLAINED, RESAMPLED_SHARE = 1000, 0.2
_QUICK_SECONDS, _MOST_RUNS = 0.5, 5


class Inputs:
    """Each is made when a call first needs it, outside the time of that call."""

    def __init__(self, folder):
        self.folder, self.file, self.models = folder, folder / "first.csv", {}
        self.rows = rarecast.read_table(self.file)
        self.X = self.rows.drop(columns=["shipment", "truck", "sent_at", "spoiled"])
        self.y = self.rows["spoiled"] == "yes"
        self.some = self.X[:ROWS_EXPLAINED]

    def fit(self, preset):
        model = rarecast.RareEventClassifier(preset=preset, n_jobs=1, random_state=0)
        rows = self.rows
        self.models[preset] = model.fit(self.X, self.y, groups=rows["truck"], time=rows["sent_at"])

    def model(self, preset="default"):
        if preset not in self.models:
            self.fit(preset)
        return self.models[preset]

    @cached_property
    def saved(self):
        self.model().save(self.folder / "saved")
        return self.folder / "saved"

    @cached_property
    def batch(self):
        return rarecast.read_table(self.folder / "labelled.csv")[self.X.columns]

    @cached_property
    def synthetic(self):
        return rarecast.synthesize(self.X, self.y, random_state=0)

    @cached_property
    def plain(self):
        """Numbers and categories, as the peers need them."""
        X = self.X.select_dtypes(exclude="datetime")
        return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))

    def fit_xgboost(self):
        from xgboost import XGBClassifier

        self.models["xgboost"] = XGBClassifier(enable_categorical=True, n_jobs=1)
        return self.models["xgboost"].fit(self.plain, self.y)

    @cached_property
    def xgboost(self):
        return self.models.get("xgboost") or self.fit_xgboost()


@dataclass(frozen=True)
class Call:
    name: str  # the public name, and after a comma the case
    prepare: Callable[[Inputs], Callable[[], object]]
    beside: str = ""  # the row that it is compared with
    small_only: bool = False


def _tree_shap(given):
    from xgboost import DMatrix

    rows = DMatrix(given.plain[:ROWS_EXPLAINED], enable_categorical=True)
    return partial(given.xgboost.get_booster().predict, rows, pred_contribs=True)


def _smote_nc(given):
    from imblearn.over_sampling import SMOTENC

    sampler = SMOTENC("auto", sampling_strategy=RESAMPLED_SHARE, random_state=0)
    filled = given.plain.fillna(given.plain.median(numeric_only=True))
    return partial(sampler.fit_resample, filled.drop(columns="seal"), given.y)


def _ks_tests(given):
    from scipy.stats import ks_2samp

    pairs = [
        (given.X[n].dropna(), given.batch[n].dropna()) for n in given.X.select_dtypes("number")
    ]
    return lambda: [ks_2samp(*pair, method="asymp") for pair in pairs]


def _sampler(name):
    def prepare(given):
        sampler = getattr(rarecast, name)(sampling_strategy=RESAMPLED_SHARE, random_state=0)
        return partial(sampler.fit_resample, given.X, given.y)

    return Call(name, prepare, "SMOTENC")


def _preset(name, **rest):
    return [
        Call(f"fit, {name}", lambda g: partial(g.fit, name), "fit", **rest),
        Call(
            f"predict_proba, {name}",
            lambda g: partial(g.model(name).predict_proba, g.X),
            "XGBoost's predict_proba",
            **rest,
        ),
    ]


CALLS = [
    Call("pandas.read_csv", lambda g: partial(import_module("pandas").read_csv, g.file)),
    Call("read_table", lambda g: partial(rarecast.read_table, g.file), "pandas.read_csv"),
    Call("XGBoost's fit", lambda g: g.fit_xgboost),
    Call("XGBoost's predict_proba", lambda g: partial(g.xgboost.predict_proba, g.plain)),
    Call("XGBoost's contributions", _tree_shap),
    Call("RareEventClassifier", lambda g: rarecast.RareEventClassifier),
    Call("fit", lambda g: partial(g.fit, "default"), "XGBoost's fit"),
    Call(
        "predict_proba", lambda g: partial(g.model().predict_proba, g.X), "XGBoost's predict_proba"
    ),
    Call("predict_proba, one row", lambda g: partial(g.model().predict_proba, g.X[:1])),
    Call("predict", lambda g: partial(g.model().predict, g.X), "predict_proba"),
    Call("score", lambda g: partial(g.model().score, g.X, g.y), "predict_proba"),
    Call("evaluate", lambda g: g.model().evaluate),
    Call(
        "contributions",
        lambda g: partial(g.model().contributions, g.some),
        "XGBoost's contributions",
    ),
    Call("explain", lambda g: partial(g.model().explain, g.some), "contributions"),
    Call("save", lambda g: partial(g.model().save, g.folder / "saving")),
    Call("load", lambda g: partial(rarecast.RareEventClassifier.load, g.saved)),
    *_preset("slim"),
    *_preset("best", small_only=True),
    Call("SMOTENC", _smote_nc),
    *(_sampler(name) for name in rarecast.__all__ if name.endswith("Sampler")),
    Call("synthesize", lambda g: partial(rarecast.synthesize, g.X, g.y, random_state=0)),
    Call(
        "check_fidelity",
        lambda g: partial(rarecast.check_fidelity, g.X[g.y], g.synthetic, normal=g.X[~g.y]),
    ),
    Call("SciPy's KS tests", _ks_tests),
    Call(
        "detect_drift",
        lambda g: partial(rarecast.detect_drift, g.X, g.batch, g.rows["sent_at"]),
        "SciPy's KS tests",
    ),
]


def untimed():
    methods = {
        name
        for name, member in vars(rarecast.RareEventClassifier).items()
        # scikit-learn adds the set_*_request methods to the class itself.
        if not name.startswith(("_", "set_")) and not isinstance(member, property)
    }
    timed = {call.name.partition(",")[0] for call in CALLS}
    return {*rarecast.__all__, *methods} - timed - set(NOT_TIMED)


def cost_of(work):
    """A quick call is run again, and its best run counts."""
    costs = []
    while len(costs) < _MOST_RUNS and all(cost.cpu < _QUICK_SECONDS for cost in costs):
        Path("/proc/self/clear_refs").write_text("5")  # Linux then forgets the peak so far
        cpu, wall = time.process_time(), time.perf_counter()
        work()
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        peak_kib = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
        costs.append(Cost(cpu, wall, int(peak_kib) / 2**20))
    return min(costs)


def main(folder, *names):
    """Prints a JSON line for each named call."""
    if missing := untimed():
        sys.exit(f"Add these public names to {Path(__file__).name}: {', '.join(sorted(missing))}.")
    given = Inputs(Path(folder)) if names else None
    for call in (call for call in CALLS if call.name in names):
        print(json.dumps([call.name, cost_of(call.prepare(given))]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
