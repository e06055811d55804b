"""The fits behind the ensemble study. Each gives scores, from which all figures are worked out."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from rarecast.augment.fidelity import fidelity_in_first_fold
from rarecast.augment.gate import FEWEST_ROWS
from rarecast.augment.layout import Layout
from rarecast.classifier.estimator import RareEventClassifier
from rarecast.models.compute import Compute
from rarecast.models.design import Design, Preset, Seriation
from rarecast.models.losses import FOCAL_GRID
from rarecast.paper.model import fit_paper_booster, fit_paper_svm, shallow_risks
from rarecast.paper.network import WIDTHS, Setting, train_layers
from rarecast.paper.search import Split
from rarecast.studies.backbones import builder, count_weights
from rarecast.studies.holdouts import Holdout, pruned
from rarecast.studies.measures import scored
from rarecast.studies.runs import Result
from rarecast.studies.subjects import Subject

_PUBLISHED = Setting(WIDTHS[0], FOCAL_GRID[0], positional=True, class_balanced=False)


@dataclass(frozen=True)
class Preparation:
    holdout: Holdout
    columns: int  # the most to keep
    standardise: bool

    def split(
        self, subject: Subject, seed: int, seriation: Seriation = "greedy"
    ) -> tuple[Split, np.ndarray]:
        """And the rows to test on."""
        table, learns, tests = self.holdout.of(subject, seed)
        table, design = pruned(table, learns, self.columns), Design(seriation=seriation)
        return Split.of(table, learns, design, seed, self.standardise), tests


@dataclass(frozen=True)
class Network:
    """By default, the paper's own."""

    setting: Setting = _PUBLISHED
    seriation: Seriation = "greedy"
    backbone: str = "hybrid"

    def set(self, **setting: object) -> Network:
        return replace(self, setting=replace(self.setting, **setting))  # type: ignore[arg-type]


def fit_network(
    subject: Subject, compute: Compute, preparation: Preparation, method: str, network: Network
) -> Result:
    split, tests = preparation.split(subject, compute.seed, network.seriation)
    train, validation = split.samples(split.synthetic(method, compute))
    build = builder(network.backbone, train[0].shape[1], network.setting)
    layers = train_layers(build, train, validation, network.setting, compute)
    return scored(layers.risk, split.scaling.apply(split.table.codes[tests])) | {
        "validation": layers.risk(validation[0]).tolist(),
        "weights": count_weights(build),
    }


def fit_shallow(
    subject: Subject, compute: Compute, preparation: Preparation, method: str
) -> Result:
    """XGBoost and the SVM, with the labels that all fits share and the new events' fidelity."""
    split, tests = preparation.split(subject, compute.seed)
    table, made = split.table, split.synthetic(method, compute)
    train, validation = split.samples(made)
    booster, svm = fit_paper_booster(train, validation, compute), fit_paper_svm(train, compute)
    real, fidelity = table.codes[split.trains & table.y], None
    if len(made) and len(real) >= FEWEST_ROWS and preparation.holdout.kind == "random":
        layout = Layout.fit(table.codes, table.is_category)
        fidelity = asdict(fidelity_in_first_fold(table, real, made, layout))
    x = split.scaling.apply(table.codes[tests])
    return scored(lambda rows: shallow_risks(booster, svm, rows), x) | {
        "validation": shallow_risks(booster, svm, validation[0]).tolist(),
        "validation_y": validation[1].tolist(),
        "fidelity": fidelity,
    }


def fit_product(subject: Subject, compute: Compute, holdout: Holdout, preset: Preset) -> Result:
    """rarecast's own classifier, on all columns and on the validation rows too."""
    _, learns, tests = holdout.of(subject, compute.seed)
    model = product_model(subject, learns, compute, preset)
    risks = scored(lambda rows: model.predict_proba(rows)[:, 1], subject.rows.frame[tests])
    return risks | {"threshold": model.threshold_}


def product_model(
    subject: Subject, learns: np.ndarray, compute: Compute, preset: Preset = "default"
) -> RareEventClassifier:
    model = RareEventClassifier(
        preset=preset, device=compute.device, n_jobs=1, random_state=compute.seed
    )
    # A time would cost a second fit, for a figure that the study measures itself.
    return model.fit_labelled(replace(subject.rows[learns], time=None))
