"""The ensemble study's sheets, and the summaries that its page shows."""

from typing import Any

import pandas as pd

from rarecast.studies.ensemble_plan import Plan
from rarecast.studies.folder import Folder, mean_fidelity, records
from rarecast.studies.runs import Result

_NAMES = ["part", "method", "variant"]


def write_ensemble_study(folder: Folder, judged: dict[Plan, Result], quick: bool) -> None:
    rows, tests, fidelity = [], [], []
    for plan, result in judged.items():
        holdout = plan.preparation.holdout
        place = {
            "table": plan.subject.name,
            "split": holdout.kind,
            "site": holdout.site,
            "seed": plan.seed,
        }
        rows += [place | row for row in result.get("rows", [])]
        tests += [place | test for test in result.get("tests", [])]
        fidelity += [
            place | {"method": name} | one for name, one in result.get("fidelity", {}).items()
        ]
    sheets = {
        "results": pd.DataFrame(rows),
        "tests": pd.DataFrame(tests),
        "fidelity": pd.DataFrame(fidelity),
    }

    tables = []
    for subject in dict.fromkeys(plan.subject for plan in judged):
        own = {plan: result for plan, result in judged.items() if plan.subject is subject}
        parts = (
            sheet[sheet["table"] == subject.name] if len(sheet) else sheet
            for sheet in sheets.values()
        )
        tables.append({"subject": subject, "not_run": _not_run(own)} | _summary(own, *parts))
    n_seeds = len({plan.seed for plan in judged})
    folder.write(sheets, tables=tables, n_seeds=n_seeds, quick=quick)


def _not_run(judged: dict[Plan, Result]) -> list[str]:
    lines = []
    for plan, result in judged.items():
        holdout = plan.preparation.holdout
        if "refused" in result:
            lines.append(
                f"The {holdout.kind} split {holdout.site}".strip() + f": {result['refused']}"
            )
        lines += [f"{name}: {reason}" for name, reason in result.get("not_run", {}).items()]
    return list(dict.fromkeys(lines))


def _summary(
    judged: dict[Plan, Result], rows: pd.DataFrame, tests: pd.DataFrame, fidelity: pd.DataFrame
) -> dict[str, Any]:
    """Means over the random splits. Curves and matrices are those of the first."""
    first = next((r for plan, r in judged.items() if plan.is_random and "rows" in r), None)
    if first is None:
        return {"models": []}
    random, others = rows[rows["split"] == "random"], rows[rows["split"] != "random"]
    by_model = random.drop(columns=["table", "split", "site"]).groupby(_NAMES, sort=False)
    means = by_model.mean().assign(spread=by_model["auprc"].std()).reset_index()
    pairs = tests[tests["split"] == "random"].groupby(["method", "against"], sort=False)
    chosen = random[random["chosen"]]
    return {
        "models": records(means),
        "chosen": chosen[["auprc", "f1"]].mean().to_dict() | {"methods": list(chosen["method"])},
        "pairs": records(pairs.agg(gain=("auprc_gain", "mean"), p=("p", list)).reset_index()),
        "first": first,
        "ablated": any(plan.in_full for plan in judged),
        "fidelity": mean_fidelity(fidelity, "method"),
        "others": records(others),
    }
