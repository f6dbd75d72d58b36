import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd


def partitioned(*parts):
    """A Dask DataFrame of just these partitions, with whatever types they have."""
    frames = [pd.DataFrame(part) for part in parts]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([*map(dask.delayed, frames)], meta=frames[0].iloc[:0], verify_meta=False)


def cut(frame, *bounds):
    return partitioned(*(frame.iloc[a:b] for a, b in zip((0, *bounds), (*bounds, None), strict=True)))


def customers(rows=240):
    """Sorted by class, with gaps, text, dates, a declared order, and weights that include 0."""
    random = np.random.default_rng(0)
    x, town = random.normal(size=rows), random.choice(["Ayr", "Bath", "Cork", None], rows)
    amount = x + (town == "Ayr") + random.normal(0, 0.5, rows)
    frame = pd.DataFrame(
        {
            "x": np.where(random.random(rows) < 0.1, np.nan, x),
            "town": town,
            "size": pd.Categorical(random.choice([*"SL"], rows), [*"SML"], ordered=True),
            "since": pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "is_new": random.random(rows) < 0.5,
            "weight": random.integers(0, 4, rows),
            "amount": amount,
            "kind": np.array(["low", "mid", "top"])[np.digitize(amount, [0, 1])],
        }
    )
    return frame.sort_values("kind", kind="stable").reset_index(drop=True)
