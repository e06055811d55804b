"""The key columns that a file's rows are stored with."""

import numpy as np
import pandas as pd

from rarecast.tables.keys import CONTENT, EVENT, ID, ROW, content_hashes, joint_key
from rarecast.tables.spilling import Frame
from rarecast.workspace.settings import TableSettings
from rarecast.workspace.sources import Source


def row_keys(frame: Frame, places: pd.Index, settings: Source) -> pd.DataFrame:
    """Without a label. A side table's rows need only their numbers."""
    keys = pd.DataFrame({ID: pd.Series(index=frame.index, dtype="str"), EVENT: np.nan})
    keys[ROW] = places.to_numpy(dtype=np.int64) + 1
    if isinstance(settings, TableSettings):
        if settings.id and set(settings.id) <= set(frame):
            keys[ID] = joint_key(frame[settings.id])
        used = dict.fromkeys([*settings.roles, *settings.values])
        keys[CONTENT] = content_hashes(frame[[name for name in used if name in frame]])
    return keys
