"""`rarecast study generators`: the generator paper's experiments."""

from pathlib import Path

from rarecast.errors import TooFewEventsError
from rarecast.studies.entrants import entrants
from rarecast.studies.folder import Folder
from rarecast.studies.generator_page import write_generator_study
from rarecast.studies.generator_trials import try_entrant, try_product
from rarecast.studies.runs import Job, Result, Runner
from rarecast.studies.subjects import Subject

FEW_ROWS = 300  # under which the paper uses three folds, not five


def study_generators(
    subjects: list[Subject], folder: Folder, runner: Runner, seeds: list[int], *, quick: bool
) -> Path:
    """The results are written anew after each seed."""

    def jobs(subject: Subject, seed: int) -> list[Job]:
        n_folds = 3 if quick or len(subject.rows.y) < FEW_ROWS else 5
        return [
            *(
                Job(
                    try_entrant,
                    subject,
                    seed,
                    (entrant, n_folds, seed == seeds[0]),
                    entrant.variant,
                )
                for entrant in entrants(quick)
            ),
            Job(try_product, subject, seed, (n_folds,), "rarecast default"),
        ]

    trials: dict[Job, Result] = {}
    for count, seed in enumerate(seeds, 1):
        due = [job for subject in subjects for job in jobs(subject, seed)]
        trials |= runner.run(due, f"Seed {count} of {len(seeds)}")
        if all("refused" in trials[job] for job in due if job.work is try_entrant):
            raise TooFewEventsError(trials[due[0]]["refused"])
        write_generator_study(folder, trials, quick)
    return folder.page
