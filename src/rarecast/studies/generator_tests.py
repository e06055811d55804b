"""The generator paper's comparisons, from a score for each fold, classifier and variant."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rarecast.augment.flow_settings import SHARES
from rarecast.studies.entrants import CIRCULATING, HFLOWVAE, IFC, UNCIRCULATED, flow_variant
from rarecast.studies.significance import Ranking, rank_methods, trend_p, wilcoxon_holm

MEASURES = {"f1": "F1", "g_mean": "G-mean", "recall": "Recall"}
# The paper's blocks; and, as a table's classifiers share their folds and synthetic rows, tables.
BLOCKS = {"table and classifier": ["table", "classifier"], "table": ["table"]}
ALL_METHODS = "all methods"


@dataclass
class Comparisons:
    scores: pd.DataFrame  # a column for each variant
    by: list[str]
    tests: list[dict[str, Any]] = field(default_factory=list)
    rankings: dict[str, Ranking] = field(default_factory=dict)

    def rank(self, family: str, variants: list[str]) -> None:
        blocks = self._mean_ranks([name for name in variants if name in self.scores])
        if len(blocks) < 2 or blocks.shape[1] < 3:
            return
        self.rankings[family] = ranking = rank_methods(blocks)
        self._note(family, "Friedman", "any difference", len(blocks), p=ranking.friedman_p)
        for (better, worse), p in ranking.nemenyi_p.items():
            self._note(family, "Nemenyi", f"{better} against {worse}", len(blocks), p=p)

    def pair(self, family: str, pairs: list[tuple[str, str]]) -> None:
        differences = {
            f"{one} against {other}": self.scores[one] - self.scores[other]
            for one, other in pairs
            if one in self.scores and other in self.scores
        }
        if not differences:
            return
        folds = pd.DataFrame(differences).dropna()
        if len(blocks := folds.groupby(self.by).median()) >= 2:
            for name, p in wilcoxon_holm(blocks).iterrows():
                self._note(family, "Wilcoxon", name, len(blocks), gain=folds[name].mean(), **p)

    def trend(self, family: str, name: str, variants: list[str]) -> None:
        if set(variants) <= set(self.scores) and len(blocks := self._mean_ranks(variants)) >= 2:
            gain = (self.scores[variants[-1]] - self.scores[variants[0]]).mean()
            self._note(family, "Page", name, len(blocks), gain=gain, p=trend_p(blocks))

    def _mean_ranks(self, variants: list[str]) -> pd.DataFrame:
        """Within a fold, the best has the highest."""
        return self.scores[variants].dropna().rank(axis=1).groupby(self.by).mean()

    def _note(self, family: str, test: str, comparison: str, n_blocks: int, **found: float) -> None:
        names = {"family": family, "test": test, "comparison": comparison, "n_blocks": n_blocks}
        self.tests.append(names | found)


def headline_variants(results: pd.DataFrame) -> list[str]:
    """Every other method, and the two forms of the paper's own that its main table has."""
    is_shown = (results["method"] != "flow_vae") | results["variant"].isin([HFLOWVAE, IFC])
    return list(results["variant"][is_shown].unique())


def compare(results: pd.DataFrame) -> Iterator[tuple[str, str, Comparisons]]:
    """For each measure and kind of block."""
    results = results[results["method"] != "auto"]
    headline = headline_variants(results)
    for measure in MEASURES:
        scores = results.pivot(
            index=["table", "classifier", "seed", "fold"], columns="variant", values=measure
        )
        for blocks, by in BLOCKS.items():
            found = Comparisons(scores, by)
            found.rank(ALL_METHODS, headline)
            found.pair("IFC against others", [(IFC, other) for other in headline if other != IFC])
            _ablate(found)
            yield measure, blocks, found


def _ablate(found: Comparisons) -> None:
    for schedule in SHARES:
        depths = {
            name: [flow_variant(name, schedule, depth) for depth in (1, 2, 3)]
            for name in CIRCULATING
        }
        found.rank(
            f"configurations, schedule {schedule}",
            [*UNCIRCULATED, *(one[2] for one in depths.values())],
        )
        found.pair(f"depth, schedule {schedule}", [(one[2], one[1]) for one in depths.values()])
        for name, variants in depths.items():
            found.trend(f"trend, schedule {schedule}", f"{name} rises with depth", variants)
    for depth in (2, 3):
        pairs = [
            (flow_variant(name, "II", depth), flow_variant(name, "I", depth))
            for name in CIRCULATING
        ]
        found.pair(f"schedule, depth {depth}", pairs)
