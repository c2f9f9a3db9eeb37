"""For each exercise, a right answer that is written unlike the lesson's own."""

import itertools
import math

import numpy as np
import pandas as pd
from scipy import stats


def budget_for(labels, scores, target):
    ranked = [label for _, label in sorted(zip(scores, labels, strict=True), reverse=True)]
    return next(k for k in itertools.count(1) if sum(ranked[:k]) >= target * sum(ranked))


def association(graph, confirmed):
    return [(confirmed in graph.neighbors(i)) / graph.degree[i] for i in range(graph.n_nodes)]


def my_measure(a, b):
    return 1 - np.exp(-((a - b) ** 2).sum(axis=1))


def halo_of_multiple(c):
    return math.sqrt((c - 1) ** 2 / (c * c + 1))


def max_over_edges(graph, values):
    return pd.Series(values.repeat(2)).groupby(graph.edges.ravel()).max()


def lift(estimates, crossing, k):
    return crossing[estimates >= sorted(estimates)[-k]].sum() / k * len(crossing) / sum(crossing)


def share_in_order(h, s):
    pairs = [(i, j) for i, j in itertools.permutations(range(len(h)), 2) if h[i] > h[j]]
    return sum(s[i] > s[j] for i, j in pairs) / len(pairs)


def count_steps(n_nodes, batch_size, epochs):
    return epochs if batch_size is None else np.ceil(n_nodes / batch_size) * epochs


def count_wins(results, model, reference):
    auroc = results.set_index(["model", "seed"]).auroc
    return (auroc[model] - auroc[reference] > 0).sum()


def seeds_needed(effect, sd):
    k = np.arange(2, 1000)
    return k[stats.t(k - 1).interval(0.95)[1] * sd / k**0.5 < effect][0]


def borrow_alpha(table, target):
    return max(table.columns, key=lambda alpha: table[alpha].sum() - table[alpha][target])


def worst_regret(table):
    return [max(row.max() - row[alpha] for _, row in table.iterrows()) for alpha in table]


def best_budget(labels, scores, cost, saving):
    ranked = labels[scores.argsort()[::-1]]
    return max(range(len(labels) + 1), key=lambda k: saving * ranked[:k].sum() - cost * k)


def precision_from_roc(recall, false_positive_rate, fraud_rate):
    return 1 / (1 + false_positive_rate / recall * (1 / fraud_rate - 1))


def squared_row_errors(g, adjacency):
    pulled = np.einsum("ik,ik->i", g, adjacency @ g)
    return np.einsum("ik,kl,il->i", g, g.T @ g, g) - 2 * pulled + np.diff(adjacency.indptr)


def safest(table):
    return min(table.index, key=lambda model: max(table.max() - table.loc[model]))


def frequency(graph, x):
    i, j = graph.edges.T
    scaled = x / np.sqrt(graph.degree)
    return np.sum((scaled[i] - scaled[j]) ** 2) / np.sum(x**2)


def mixed_filter(graph, x, q):
    low = graph.to_scipy() @ (x / graph.degree**0.5) / graph.degree**0.5
    return (1 - q) * x + (2 * q - 1) * low


def macro_f1(caught, missed, false_alarms, cleared):
    fraud = stats.hmean([caught / (caught + missed), caught / (caught + false_alarms)])
    normal = stats.hmean([cleared / (cleared + missed), cleared / (cleared + false_alarms)])
    return np.mean([fraud, normal])


def low_pass_share(graph, y_hat, xi, v):
    share = sum(y_hat[u] >= xi for u in graph.neighbors(v)) / graph.degree[v]
    return share if y_hat[v] >= xi else 1 - share


def value_of_tuning(scores):
    return min((scores["full"] - scores[f"{way}-pass only"]).mean() for way in ("high", "low"))


def chance_of_a_fluke(comparisons):
    return stats.binom.sf(0, comparisons, 0.05)


def share_read(train):
    return 1 - 2 * (1 - train) / 3


def chance_of_no_fraud(n, fraud_rate):
    return stats.binom.pmf(0, n, fraud_rate)


def weight_on_frauds(frauds, normals):
    weights = np.exp([1] * frauds + [0] * normals)
    return weights[:frauds].sum() / weights.sum()


def undominated(seconds, scores):
    kept = set()
    for model in sorted(seconds, key=seconds.get):
        if all(scores[model] >= scores[other] for other in kept):
            kept.add(model)
    return np.sort(list(kept))


def cosines_with_all(unit):
    return len(unit) * (unit * unit.mean(axis=0)).sum(axis=1)


def mean_squared_gap(s):
    return 2 * s.var()


def share_kept(ledger, account):
    sent, received = (ledger.groupby(end).amount.sum() for end in ("payer", "payee"))
    return 1 - sent.get(account, 0) / received[account]


def work_list(alerts, budget):
    ranked = alerts.sort_values("score", ascending=False)
    return ranked.account_id[ranked.is_fraud.isnull()].head(budget)


def recent_frauds(table, now, delay, window):
    return sum(row.is_fraud for row in table.itertuples() if 0 < now - delay - row.day <= window)


def catchable(length, delay):
    return np.clip((length - delay) / length, 0, 1)


def farms(devices):
    values, counts = np.unique(devices[devices > 0], return_counts=True)
    return values[counts > next(size for size in itertools.count(1) if size not in counts)]


def bar(n, false_alerts):
    return -math.log(false_alerts / n)


def guess_after_one(x, x0, y):
    return 0.05 + math.exp(-((x0 - x) ** 2)) * np.linalg.solve([[1.5]], [y - 0.05])[0]


def frauds_left(sample, n_unreviewed):
    return n_unreviewed * sample.count(1) // len(sample)
