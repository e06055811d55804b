"""`rarecast study ensemble`: the ensemble paper's experiments, and its future work."""

from pathlib import Path

from rarecast.errors import TooFewEventsError
from rarecast.studies.ensemble_fits import Network, Preparation
from rarecast.studies.ensemble_judging import judging
from rarecast.studies.ensemble_page import write_ensemble_study
from rarecast.studies.ensemble_plan import Plan
from rarecast.studies.folder import Folder
from rarecast.studies.holdouts import Holdout, holdouts_beyond_random
from rarecast.studies.runs import Result, Runner
from rarecast.studies.subjects import Subject

# The paper cuts SECOM's 590 columns to 25, and keeps all 170 of APS.
WIDE, QUICK_WIDE, PRUNED = 200, 40, 25
QUICK_EPOCHS = 8


def study_ensemble(
    subjects: list[Subject],
    folder: Folder,
    runner: Runner,
    seeds: list[int],
    *,
    quick: bool,
    columns: int | None = None,
    standardise: bool = False,
    ablate: bool = True,
) -> Path:
    """The results are written anew after each seed."""
    base = Network().set(epochs=QUICK_EPOCHS) if quick else Network()

    def plans(subject: Subject, seed: int) -> list[Plan]:
        width = subject.rows.frame.shape[1]
        most = columns or (PRUNED if width > (QUICK_WIDE if quick else WIDE) else 10 * width)
        holdouts = [Holdout(), *(holdouts_beyond_random(subject) if seed == seeds[0] else ())]
        preparations = (Preparation(one, most, standardise) for one in holdouts)
        return [Plan(subject, seed, one, base, ablate) for one in preparations]

    judged: dict[Plan, Result] = {}
    for count, seed in enumerate(seeds, 1):
        own = [plan for subject in subjects for plan in plans(subject, seed)]
        step = f"Seed {count} of {len(seeds)}"
        fits = runner.run((job for plan in own for job in plan.first_jobs()), f"{step}, first fits")
        fits |= runner.run(
            [job for plan in own for job in plan.second_jobs(fits)], f"{step}, augmentations"
        )
        jobs = {plan: judging(plan, fits) for plan in own}
        verdicts = runner.run(jobs.values(), f"{step}, tests")
        judged |= {plan: verdicts[job] for plan, job in jobs.items()}
        if all("refused" in result for result in judged.values()):
            raise TooFewEventsError(judged[own[0]]["refused"])
        write_ensemble_study(folder, judged, quick)
    return folder.page
