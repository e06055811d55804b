"""The public tables as the two papers have them."""

import pandas as pd
from public_tables import load

ENSEMBLE_TABLES = ("secom", "card_subset", "thyroid", "credit_default")
GENERATOR_TABLES = (
    "breast_coimbra", "pima", "glioma", "thyroid_recurrence", "diabetes_risk", "framingham",
    "hepatitis",
)  # fmt: skip


def paper_table(name):
    if name == "card_subset":
        rows = load("card_fraud")
        normals = rows[rows["label"] == 0].sample(20_000, random_state=0)
        rows = pd.concat([normals, rows[rows["label"] == 1]]).sort_index()
        # The paper learns from the seconds since the first payment. A date lets us split by it.
        return rows.assign(seconds=rows["time"], time=pd.to_datetime(rows["time"], unit="s"))
    if name == "credit_default":
        # The paper one-hots these, and a study would read their digits as numbers.
        rows = load(name)
        return rows.assign(**{c: "code " + rows[c] for c in ("SEX", "EDUCATION", "MARRIAGE")})
    return load(name)[:3772] if name == "thyroid" else load(name)
