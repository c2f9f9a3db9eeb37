"""YelpChi as a graph of reviews, rebuilt from their raw list.

The features are the behavioural ones of Rayana and Akoglu (KDD 2015, Table 2). The file's ids and
its row order give the label away, so neither reaches a feature, a tie or the order of the nodes.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import entr

from gfdnb.graph import Graph, convert

MAX_REVIEWS = 800  # of a product. The benchmark leaves out the busier ones.
RELATIONS = {
    "same_user": ["user"],
    "same_rating": ["product", "rating"],
    "same_month": ["product", "month"],
}
EARLY_DAYS, BURST_DAYS = 7 * 30, 28


def read_reviews(path: Path) -> Graph:
    columns = ["user", "product", "rating", "label", "date"]
    return review_graph(pd.read_csv(path, sep=" ", names=columns, parse_dates=["date"]))


def review_graph(reviews: pd.DataFrame) -> Graph:
    reviews = reviews.sample(frac=1, random_state=0, ignore_index=True)
    reviews["month"] = reviews.date.dt.to_period("M")
    features = behavior(reviews)[reviews.groupby("product").date.transform("size") <= MAX_REVIEWS]
    features = features.round(6).sort_values(list(features), kind="stable")
    reviews = reviews.loc[features.index]
    edges = {name: _pairs(reviews.groupby(keys).ngroup()) for name, keys in RELATIONS.items()}
    return Graph.from_edges(
        **convert.by_relation(edges), features=features, labels=reviews.label < 0
    )


def behavior(reviews: pd.DataFrame) -> pd.DataFrame:
    """What each review, its user and its product show."""
    day, rating = (reviews.date - reviews.date.min()).dt.days, reviews.rating
    product, user = reviews["product"], reviews.user
    rank = day.groupby(product).rank(method="min")
    deviation = (rating - rating.groupby(product).transform("mean")).abs()
    features = {
        "rank_in_time": rank,
        "rating_deviation": deviation,
        "extreme_rating": rating.isin([1, 5]),
        "early": day - day.groupby(product).transform("min") < EARLY_DAYS,
        "only_review": day.groupby(user).transform("size") == 1,
    }
    for name, owner in (("user", user), ("product", product)):

        def over(values: pd.Series, how: str = "mean", owner: pd.Series = owner) -> pd.Series:
            return values.groupby(owner).transform(how)

        gaps = day.sort_values().groupby(owner).diff().dropna()
        features |= {
            f"{name}_most_in_a_day": over(day.groupby([owner, day]).transform("size"), "max"),
            f"{name}_high_share": over(rating >= 4),
            f"{name}_low_share": over(rating <= 2),
            f"{name}_deviation": over(deviation),
            f"{name}_weighted_deviation": over(deviation / rank**1.5) / over(1 / rank**1.5),
            f"{name}_burstiness": (1 - (over(day, "max") - over(day, "min")) / BURST_DAYS).clip(0),
            f"{name}_rating_entropy": owner.map(_entropy(rating, owner)),
            f"{name}_gap_entropy": owner.map(_entropy(gaps.map(_gap_bin), owner)).fillna(0),
        }
    return pd.DataFrame(features).drop(columns="product_burstiness").astype(float)


def _gap_bin(days: float) -> int:
    return min(int(days).bit_length(), 6)  # 0, 1, 2-3, 4-7 and so on, up to 32 or more


def _entropy(values: pd.Series, owner: pd.Series) -> pd.Series:
    return entr(values.groupby(owner).value_counts(normalize=True)).groupby(level=0).sum()


def _pairs(groups: pd.Series) -> np.ndarray:
    """Every two rows of one group."""
    member = sp.csr_array((np.ones(len(groups), dtype=bool), (np.arange(len(groups)), groups)))
    return np.column_stack(sp.triu(member @ member.T, k=1).coords)
