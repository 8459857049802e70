import pandas as pd


def table(separator=",", **columns):
    """CSV text with these columns, and plain ones for the roles that they leave open."""
    rows = range(len(next(iter(columns.values()))))
    plain = {
        "hours": [40 - row % 2 for row in rows],
        "sex": ["FM"[row % 2] for row in rows],
        "hired": [row % 2 for row in rows],
    }
    return pd.DataFrame(plain | columns, dtype=object).to_csv(sep=separator, index=False)


def cells(series):
    return [None if pd.isna(value) else value for value in series]
