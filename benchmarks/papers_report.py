"""Prints the tables of docs/reproduction.md from what papers.py left in FOLDER.

python benchmarks/papers_report.py FOLDER
"""

import sys
from pathlib import Path

import pandas as pd
from paper_tables import ENSEMBLE_TABLES, GENERATOR_TABLES

from rarecast.studies.generator_tests import compare, headline_variants


def read(folder, studies, sheet):
    return pd.concat(pd.read_csv(folder / study / f"{sheet}.csv") for study in studies)


def show(title, rows):
    print(f"\n{title}\n{rows.round(3).to_string()}")


def ensemble(folder):
    results, tests, fidelity = (
        read(folder, ("small", "cards", "credit"), sheet)
        for sheet in ("results", "tests", "fidelity")
    )
    results["model"] = results["method"].where(
        results["part"] == "augmentation", results["variant"]
    )
    random = results[results["split"] == "random"]

    def by_table(rows, index, values):
        means = rows.pivot_table(values, index, "table", sort=False)
        return means.reindex(columns=ENSEMBLE_TABLES)

    main = random[random["part"].isin(["augmentation", "rarecast", "weights"])]
    show("Seeds", random.groupby("table")["seed"].nunique())
    for measure in ("auprc", "f1", "ms_per_row", "network_weight"):
        show(measure, by_table(main, "model", measure))
    show(
        "Chosen",
        main[main["chosen"]].set_index(["table", "seed"])[
            ["method", "auprc", "auprc_low", "auprc_high", "f1"]
        ],
    )
    for measure in ("network_auprc", "network_gain", "network_ms_per_row"):
        show(measure, by_table(random[random["network_gain"].notna()], "model", measure))
    show("By time", by_table(results[results["split"] == "time"], "model", "auprc"))
    show("Permutation tests under 0.05", tests[(tests["split"] == "random") & (tests["p"] < 0.05)])
    show(
        "Fidelity",
        fidelity.groupby(["method", "table"])[["tstr_auprc", "two_sample_auc", "mmd2"]].mean(),
    )


def generators(folder):
    results, tests, fidelity = (
        read(folder, ["clinical"], sheet) for sheet in ("results", "tests", "fidelity")
    )
    headline = headline_variants(results)
    show("Seeds", results.groupby("table")["seed"].nunique())
    for measure in ("f1", "g_mean", "auprc"):
        means = results.pivot_table(measure, "variant", "table").filter(GENERATOR_TABLES)
        show(measure, means.assign(mean=means.mean(axis=1)))
    shown = ["flagged_skew", "flagged_peaks", "js", "cad", "two_sample_auc", "copied_share"]
    show("Fidelity", fidelity.groupby("variant")[shown].mean().reindex(headline).dropna(how="all"))
    show("Flagged skew", fidelity.pivot_table("flagged_skew", "variant", "table").reindex(headline))
    by_classifier = results.pivot_table("f1", "variant", ["table", "classifier"])
    show("F1 by classifier", by_classifier.loc[headline].T)
    for measure, blocks, found in compare(results):
        for family, ranking in found.rankings.items():
            print(f"Ranks of {measure} by {blocks}, {family}: {ranking.ranks.round(2).to_dict()}")
    tests = tests[tests["measure"] != "recall"]
    is_shown = (tests["test"] == "Friedman") | (tests["p_holm"].fillna(tests["p"]) < 0.05)
    show("Friedman's tests, and the others under 0.05", tests[is_shown])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    ensemble(Path(sys.argv[1]))
    generators(Path(sys.argv[1]))
