"""Which labels are old enough to trust."""

import numpy as np

from rarecast.store.manifest import CheckedFile
from rarecast.tables.keys import moment
from rarecast.workspace.settings import TableSettings


def label_horizon(files: list[CheckedFile], settings: TableSettings) -> float:
    """How far the label feed has come, in the table's time.

    A file with labels speaks as of the newest row stored by then, plus the time that has passed
    since that row came. On a live feed that is its arrival. The clock alone would trust the last
    weeks of an old export, and would change the training table when no file has.
    """
    speaking = [file for file in files if file.has_labels and not file.behind_quarantine]
    if settings.unlabelled == "negative" and any(file.labels_only for file in speaking):
        speaking = [file for file in speaking if file.labels_only]
    if not speaking:
        return -np.inf
    last = max((file.admission for file in speaking), key=lambda admission: admission.load)
    return max(
        (
            file.latest + settings.is_dated * max(0, moment(last.at) - moment(file.admission.at))
            for file in files
            if file.latest is not None and file.admission.load <= last.load
        ),
        default=-np.inf,
    )


def trusted_labels(
    events: np.ndarray, time: np.ndarray | None, horizon: float, settings: TableSettings
) -> np.ndarray:
    """1 or 0 for the rows that may be learned from and judged on, and NaN for the others.

    A young event is withheld too: events known early are no fair sample of their day's.
    """
    if time is None:
        return events
    if settings.unlabelled == "negative":
        events = np.nan_to_num(events)
    is_mature = ~np.isnan(time)
    if settings.label_delay:
        is_mature &= time + settings.length(settings.label_delay) <= horizon
    return np.where(is_mature, events, np.nan)
