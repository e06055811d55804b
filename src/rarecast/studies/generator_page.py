"""The generator study's sheets, and the summaries that its page shows."""

from typing import Any

import pandas as pd

from rarecast.augment.flow_settings import SHARES
from rarecast.studies.entrants import CIRCULATING, HFLOWVAE, IFC, UNCIRCULATED, flow_variant
from rarecast.studies.folder import Folder, mean_fidelity, records
from rarecast.studies.generator_tests import BLOCKS, MEASURES, compare, headline_variants
from rarecast.studies.runs import Job, Result

_TEST = ["family", "test", "comparison"]


def write_generator_study(folder: Folder, trials: dict[Job, Result], quick: bool) -> None:
    rows, fidelity = [], []
    tables: dict[str, Any] = {
        job.subject.name: {"subject": job.subject, "not_run": [], "portraits": {}} for job in trials
    }
    for job, result in trials.items():
        place, table = {"table": job.subject.name, "seed": job.seed}, tables[job.subject.name]
        rows += [place | row for row in result.get("rows", [])]
        fidelity += [
            place | {"variant": name} | one for name, one in result.get("fidelity", {}).items()
        ]
        table["portraits"] |= result.get("portraits", {})
        if (
            "refused" in result
            and (line := f"{job.title}: {result['refused']}") not in table["not_run"]
        ):
            table["not_run"].append(line)
    results, measured = pd.DataFrame(rows), pd.DataFrame(fidelity)

    tests, rankings = [], {}
    for measure, blocks, found in compare(results):
        tests += [{"measure": measure, "blocks": blocks} | test for test in found.tests]
        if blocks == next(iter(BLOCKS)):
            rankings[measure] = found.rankings
    sheets = {"results": results, "tests": pd.DataFrame(tests), "fidelity": measured}

    alike = _comparable(results)
    headline = headline_variants(alike)
    overall = _mean_over_tables(alike, ["variant"])
    left_out = [name for name in results["table"].unique() if name not in set(alike["table"])]
    shown = [one for one in fidelity if one["variant"] in headline and one["table"] not in left_out]
    for name, table in tables.items():
        listed = {*headline, *table["portraits"]}
        own = [one for one in fidelity if one["table"] == name and one["variant"] in listed]
        table["fidelity"] = mean_fidelity(pd.DataFrame(own), "variant")
    folder.write(
        sheets,
        quick=quick,
        n_seeds=len({job.seed for job in trials}),
        tables=list(tables.values()),
        measures=MEASURES,
        names={IFC: f"IFC ({IFC})", HFLOWVAE: f"HFlowVAE ({HFLOWVAE})"},
        headline=list(overall.loc[headline, "f1"].sort_values(ascending=False).index),
        overall=overall.to_dict("index"),
        left_out=left_out,
        by_table=results.groupby(["table", "variant"])[list(MEASURES)].mean().to_dict("index"),
        by_classifier=_mean_over_tables(alike, ["classifier", "variant"])["f1"].to_dict(),
        configurations=_configurations(),
        rankings=rankings,
        tests=_side_by_side(sheets["tests"]),
        fidelity=mean_fidelity(pd.DataFrame(shown), "variant"),
    )


def _comparable(results: pd.DataFrame) -> pd.DataFrame:
    """The tables and seeds on which the most variants ran, so that their means are of the same."""
    ran = results.groupby(["table", "seed"])["variant"].agg(frozenset)
    fullest = max(ran, key=len)
    kept = ran.index[[variants == fullest for variants in ran]]
    return results[pd.MultiIndex.from_frame(results[["table", "seed"]]).isin(kept)]


def _mean_over_tables(results: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    return results.groupby(["table", *by])[list(MEASURES)].mean().groupby(by).mean()


def _configurations() -> dict[str, list[str]]:
    """Each one's variants: uncirculated, then at depth 1, and at 2 and 3 of each schedule."""
    places = [("", 1), *((schedule, depth) for schedule in SHARES for depth in (2, 3))]
    plain = {name.partition("-")[2]: name for name in UNCIRCULATED}
    return {
        name: [plain[name.partition("-")[2]], *(flow_variant(name, *place) for place in places)]
        for name in CIRCULATING
    }


def _side_by_side(tests: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
    """By measure, each test on the paper's blocks with its p-value on whole tables beside it."""
    if tests.empty:
        return {}
    tests = tests.reindex(columns=["measure", "blocks", *_TEST, "gain", "p", "p_holm"])
    papers, tables = (tests[tests["blocks"] == blocks] for blocks in BLOCKS)
    tables = tables.assign(p_tables=tables["p_holm"].fillna(tables["p"]))
    both = papers.merge(tables[["measure", *_TEST, "p_tables"]], how="left")
    both = both[both["test"] != "Nemenyi"]
    return {str(measure): records(rows) for measure, rows in both.groupby("measure", sort=False)}
