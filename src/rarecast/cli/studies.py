"""Commands that rerun a paper's experiments."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer, echo

from rarecast.cli.file_options import with_file_options
from rarecast.errors import DataError, SettingsError, counted, listing, suggestion
from rarecast.models.design import Device

if TYPE_CHECKING:
    from rarecast.studies.folder import Folder
    from rarecast.studies.runs import Runner
    from rarecast.studies.subjects import Subject
    from rarecast.validation.drafting import Wishes

study = Typer(help="Rerun either paper's experiments on your own tables.", no_args_is_help=True)

MOST_SITES = 30
_SEEDS = 5

Files = Annotated[list[Path], Argument(metavar="FILE...", help="Each is a table of its own.")]
Out = Annotated[Path, Option("--out", "-o", metavar="DIR", help="A study there goes on.")]
Quick = Annotated[bool, Option("--quick", help="One seed, fewer rows and shorter training.")]
Seeds = Annotated[int | None, Option(metavar="N", min=1, max=100, help=f"By default, {_SEEDS}.")]
Jobs = Annotated[int | None, Option(metavar="N", min=1, help="Processes; by default, one a core.")]
Plain = Annotated[
    bool, Option("--plain-splits", help="Split repeated rows and entities, as the papers do.")
]
Keep = Annotated[list[str] | None, Option(metavar="COL", help="A column not to leave out.")]
Where = Annotated[Device, Option(help="Where to train.")]


@study.command()
@with_file_options()
def ensemble(
    files: Files,
    wishes: Wishes,
    out: Out,
    quick: Quick = False,
    seeds: Seeds = None,
    site: Annotated[
        str | None, Option(metavar="COL", help="Also test on each site in turn.")
    ] = None,
    columns: Annotated[
        int | None, Option(metavar="N", min=1, help="Keep the N most telling.")
    ] = None,
    standardise: Annotated[
        bool, Option("--standardise", help="Instead of min-max scaling.")
    ] = False,
    no_ablations: Annotated[
        bool, Option("--no-ablations", help="Only the augmentations, with no search.")
    ] = False,
    keep: Keep = None,
    plain_splits: Plain = False,
    jobs: Jobs = None,
    device: Where = "auto",
) -> None:
    """Augmentations, ablations, fidelity and latency of the hybrid ensemble."""
    subjects = _subjects(files, wishes, site, keep or [], quick, plain_splits)

    from rarecast.studies.ensemble import study_ensemble

    setting = _setting(out, "ensemble", seeds or (1 if quick else _SEEDS), jobs, device)
    page = study_ensemble(
        subjects,
        *setting,
        quick=quick,
        columns=columns,
        standardise=standardise,
        ablate=not no_ablations,
    )
    echo(f"Results: {out / 'results.csv'}\nReport: {page}")


@study.command()
@with_file_options("time")
def generators(
    files: Files,
    wishes: Wishes,
    out: Out,
    quick: Quick = False,
    seeds: Seeds = None,
    keep: Keep = None,
    plain_splits: Plain = False,
    jobs: Jobs = None,
    device: Where = "auto",
) -> None:
    """IFC-HFlowVAE's configurations against other generators, with three classifiers."""
    from rarecast.validation.roles import NO_TIME

    subjects = _subjects(
        files, replace(wishes, time=NO_TIME), None, keep or [], quick, plain_splits
    )

    from rarecast.studies.generators import study_generators

    setting = _setting(out, "generators", seeds or (1 if quick else _SEEDS), jobs, device)
    page = study_generators(subjects, *setting, quick=quick)
    echo(f"Results: {out / 'results.csv'}\nReport: {page}")


def _setting(
    out: Path, name: str, n_seeds: int, jobs: int | None, device: str
) -> tuple[Folder, Runner, list[int]]:
    from rarecast.studies.folder import Folder
    from rarecast.studies.runs import Runner
    from rarecast.studies.subjects import seeds

    logging.getLogger("rarecast").setLevel(logging.WARNING)
    logging.getLogger("rarecast.studies").setLevel(logging.INFO)
    folder = Folder(out, name)
    runner = Runner(folder.runs, jobs, device)
    folder.claim()
    return folder, runner, seeds(n_seeds)


def _subjects(
    files: list[Path],
    wishes: Wishes,
    site: str | None,
    keep: list[str],
    quick: bool,
    plain_splits: bool,
) -> list[Subject]:
    """All are read before any is studied, so that a fault in the last costs no time."""
    from rarecast.tables.schema import find_column

    if len({file.resolve() for file in files}) < len(files):
        raise SettingsError(
            f"A file is given twice among {listing(map(str, files))}. Give each once."
        )
    subjects = []
    for file, name in zip(files, _names(files), strict=True):
        subject = _subject(file, name, wishes, site, keep)
        subject = subject.sampled() if quick else subject
        subjects.append(subject := subject.ungrouped() if plain_splits else subject)
        y = subject.rows.y
        echo(f"{subject.name}: {counted(len(y), 'row')}, with {counted(int(y.sum()), 'event')}.")
        for note in subject.notes:
            echo(f"  {note}")
    columns = [name for subject in subjects for name in subject.rows.frame]
    if unknown := [name for name in keep if not find_column(name, columns)]:
        raise SettingsError(
            f"--keep {unknown[0]!r} is no feature. {suggestion(unknown[0], columns)}"
        )
    return subjects


def _names(files: list[Path]) -> list[str]:
    """Results are told apart by these, so they are whole paths unless the stems will do."""
    stems = [file.stem for file in files]
    return stems if all(stems) and len(set(stems)) == len(files) else list(map(str, files))


def _subject(file: Path, name: str, wishes: Wishes, site: str | None, keep: list[str]) -> Subject:
    from rarecast.stages.first_file import read_first_file
    from rarecast.tables.codec import as_text
    from rarecast.tables.reading import naming
    from rarecast.tables.schema import find_column
    from rarecast.tables.spilling import in_memory
    from rarecast.validation.drafting import named_column

    first = read_first_file(file, wishes)

    from rarecast.stages.fitting import first_rows
    from rarecast.studies.subjects import Subject

    with naming(file):
        site = site and named_column("site", site, first.frame)
        if site == first.settings.label:
            raise SettingsError(f"{site!r} is the label, and cannot be the site as well.")
        kept = [column for column in first.reasons if find_column(column, keep)]
        drop = [name for name in first.settings.drop if name not in kept]
        drop += [site] if site and site in first.settings.own else []
        rows, training, _ = first_rows(first, {"drop": drop})
        sites = as_text(training[site]) if site else None
        if sites is not None and not 2 <= sites.nunique() <= MOST_SITES:
            raise DataError(
                f"--site takes a column of 2 to {MOST_SITES} values, and {site!r} has "
                f"{sites.nunique():,}. Give another, or group its values."
            )
    notes = [f"The event is {first.settings.label} = {first.settings.positive!r}.", *first.notes]
    if first.settings.time:
        notes.append("The split by time is a further test. The main figures are of random splits.")
    notes += [f"{name!r} is kept all the same, as --keep asks." for name in kept]
    return Subject(name, replace(rows, frame=in_memory(rows.frame)), sites, notes)
