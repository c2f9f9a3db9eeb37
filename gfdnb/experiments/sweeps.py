"""Run every model on every graph with every seed."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from gfdnb import metrics
from gfdnb._utils.progress import progress
from gfdnb.data.loading import load
from gfdnb.experiments import store, workers
from gfdnb.experiments.runs import Outcome, Run
from gfdnb.graph import Graph
from gfdnb.metrics import splits
from gfdnb.models.base import Detector
from gfdnb.models.registry import detector, name_of

Model = str | Detector
Source = str | Path | Graph
LARGE_EDGES = 1_000_000


class SweepError(RuntimeError):
    """Some runs failed. `results` holds every row; the runs that ended well are cached."""

    def __init__(self, results: pd.DataFrame) -> None:
        failed = results[results.error != ""]
        names = ", ".join(f"{r.model} on {r.graph} (seed {r.seed})" for r in failed.itertuples())
        super().__init__(
            f"{len(failed)} of {len(results)} runs failed: {names}. The others are cached; "
            f"keep_going=True returns every row. The first failure:\n{failed.error.iloc[0]}"
        )
        self.results = results


def sweep(
    models: Model | Iterable[Model] | Mapping[str, Model],
    graphs: Source | Iterable[Source] | Mapping[str, Source],
    seeds: Iterable[int] = range(5),
    *,
    large_runs: int | None = None,
    train: float | Iterable[float] | None = None,
    budget: int | None = None,
    device: str | None = None,
    embeddings: bool = False,
    jobs: int | None = None,
    threads: int = 1,
    cluster: str | None = None,
    keep_going: bool = False,
) -> pd.DataFrame:
    """One row a run: its metrics, time, device and cache `key`, and the settings that vary.

    Parameters
    ----------
    models, graphs : names or objects; one, a list, or a dict that labels them. See also `grid`.
    seeds : each seeds the model and the split.
    large_runs : on a graph of over a million edges, use only this many of the seeds.
    train : the training share, or several; 0.4 if any model is supervised. With a split, every
        model is judged on its test nodes, and on its validation nodes in the ``val_`` columns.
        Without one, on all labelled nodes.
    budget : alerts for precision and recall; by default as many as there are frauds.
    device : overrides each model's own.
    embeddings : store embeddings too, for `embeddings_of`.
    jobs, threads : local processes, and threads in each; together never more than the cores.
    cluster : the address of a Dask scheduler to run on instead.
    keep_going : return failed runs as rows with an `error`, instead of raising at the end.
    """
    named_models = _named(models, _as_model, name_of)
    named_graphs = _named(graphs, _as_graph, lambda graph: graph.name)
    if train is None and any(model.supervised for model in named_models.values()):
        train = 0.4
    shares = list(train) if isinstance(train, Iterable) else [train]
    if embeddings and not all(hasattr(model, "embeddings") for model in named_models.values()):
        raise ValueError("Only models with an embeddings method, such as HUGE, can store them.")

    if len(set(seeds := list(seeds))) < len(seeds):
        raise ValueError(f"The seeds {seeds} hold one twice, which would pass for a second run.")

    plan = []
    for (graph_name, graph), share, seed in product(named_graphs.items(), shares, seeds):
        if graph.n_edges > LARGE_EDGES and seed not in seeds[:large_runs]:
            continue
        split = None if share is None else splits.split(graph, share, seed)
        for model_name, model in named_models.items():
            seeded = clone(model).set_params(seed=seed, device=device or model.device)
            run = Run(seeded, graph, split if model.supervised else None, threads, embeddings)
            row = {"model": model_name, "graph": graph_name, "seed": seed, "train": share}
            plan.append((row, split, run))
    if not plan:
        raise ValueError("A sweep needs at least one model, one graph and one seed.")

    with workers.connected(cluster) as client:
        statuses = _find_or_train([run for _, _, run in plan], jobs, client)
    varied, rows = _varied_settings(named_models), []
    for (row, split, run), status in zip(plan, statuses, strict=True):
        judged = {} if status["error"] else _judge(run.graph, split, _stored(status["key"]), budget)
        rows.append(row | varied[str(row["model"])] | judged | status)
    results = pd.DataFrame(rows).drop(columns=["train"] if train is None else [])
    if (results.error != "").any() and not keep_going:
        raise SweepError(results)
    return results


def grid(model: Model, **choices: Iterable[Any]) -> dict[str, Detector]:
    """`model` with every combination of settings: ``grid("huge", alpha=[0, 1], lr=[1e-3])``."""
    models = {}
    for values in product(*choices.values()):
        settings = dict(zip(choices, values, strict=True))
        label = ", ".join(f"{name}={value}" for name, value in settings.items())
        models[label] = clone(_as_model(model)).set_params(**settings)
    return models


def tune(
    candidates: Mapping[str, Model],
    graph: Source,
    metric: str = "average_precision",
    seed: int = 0,
    **options: Any,
) -> tuple[Detector, pd.DataFrame]:
    """The unfitted candidate that does best on one split's validation nodes, and all their scores.

    The table has no test score, so nothing can be chosen on one. `options` go to `sweep`.
    """
    options.setdefault("train", 0.4)
    trials = sweep(candidates, graph, [seed], **options)
    trials = trials.drop(columns=list(metrics.NAMES), errors="ignore")
    best = trials.sort_values(f"val_{metric}", ascending=False, kind="stable").model.iloc[0]
    return clone(_as_model(candidates[best])), trials


def sweep_tuned(
    candidates: Mapping[str, Mapping[str, Model]],
    graph: Source,
    seeds: Iterable[int] = range(5),
    metric: str = "average_precision",
    **options: Any,
) -> pd.DataFrame:
    """For each model and seed, the run of the `setting` that did best on that split's validation.

    `candidates` holds each model's settings by name. A setting chosen on one split and used on
    another would have been chosen on nodes that are test nodes there.
    """
    names = {
        f"{model}: {name}": (model, name) for model in candidates for name in candidates[model]
    }
    models = {label: candidates[model][name] for label, (model, name) in names.items()}
    options.setdefault("train", 0.4)
    trials = sweep(models, graph, seeds, **options)
    trials[["model", "setting"]] = [names[label] for label in trials.model]
    best = trials.groupby(["train", "seed", "model"], sort=False)[f"val_{metric}"].idxmax()
    return trials.loc[best].reset_index(drop=True)


def scores_of(key: str) -> np.ndarray:
    """The scores of the run with this `key`, without training."""
    return _stored(key)["scores"]


def embeddings_of(key: str) -> dict[str, np.ndarray]:
    """The embeddings of a run from ``sweep(..., embeddings=True)``, by branch."""
    stored = _stored(key, embeddings=True)
    return {name.partition("/")[2]: stored[name] for name in stored if "/" in name}


def _find_or_train(runs: list[Run], jobs: int | None, client: Any) -> list[dict[str, Any]]:
    """Bring each run into the cache. Gives its `key`, whether it was `cached`, and any `error`."""
    kinds = {(type(run.model), run.model.device): run.model for run in runs}
    known = {kind: workers.trainers(model, client) for kind, model in kinds.items()}
    by_job: dict[Any, dict[str, Any]] = {}  # equal runs share one status, and are trained once
    statuses, missing = [], {}
    for number, run in enumerate(runs):
        keys = [store.key_of(run, trainer) for trainer in known[type(run.model), run.model.device]]
        job = tuple(keys) or number
        if job not in by_job:
            key = next((key for key in keys if store.read(key, run.embeddings)), "")
            by_job[job] = {"cached": bool(key), "key": key, "error": ""}
            if not key:
                missing[number] = run
        statuses.append(by_job[job])
    for number, outcome in progress(workers.carry_out(missing, jobs, client), "runs", len(missing)):
        if isinstance(outcome, str):
            statuses[number]["error"] = outcome
        else:
            statuses[number]["key"] = store.key_of(runs[number], outcome["trainer"].item())
            store.write(statuses[number]["key"], outcome)
    return statuses


def _stored(key: str, embeddings: bool = False) -> Outcome:
    outcome = store.read(key, embeddings)
    if outcome is None:
        how = " with embeddings=True" if embeddings else ""
        raise KeyError(f"Run {key} is not in the cache. Run its sweep again{how}.")
    return outcome


def _judge(
    graph: Graph, split: splits.Split | None, outcome: Outcome, budget: int | None
) -> dict[str, Any]:
    threshold = None if np.isnan(outcome["threshold"]) else float(outcome["threshold"])
    parts: dict[str, Any] = {"": split.test, "val_": split.val} if split else {"": slice(None)}
    row: dict[str, Any] = {}
    for prefix, nodes in parts.items():
        judged = metrics.evaluate(graph.labels[nodes], outcome["scores"][nodes], budget, threshold)
        row |= {prefix + name: value for name, value in judged.items()}
    return row | {name: outcome[name].item() for name in ("fit_seconds", "cpu_seconds", "device")}


def _as_model(model: Model) -> Detector:
    return detector(model) if isinstance(model, str) else model


def _as_graph(source: Source) -> Graph:
    return source if isinstance(source, Graph) else load(source)


def _named(items: Any, build: Any, name: Any) -> dict[str, Any]:
    if isinstance(items, Mapping):
        return {label: build(item) for label, item in items.items()}
    is_single = isinstance(items, str) or not isinstance(items, Iterable)
    built: Iterator[Any] = map(build, [items] if is_single else items)
    named = {}
    for item in built:
        if name(item) in named:
            raise ValueError(f"Two items are called {name(item)!r}. Pass a dict to label them.")
        named[name(item)] = item
    return named


def _varied_settings(models: dict[str, Detector]) -> dict[str, dict[str, Any]]:
    """For each model, its value of each setting that differs between two models of one class."""
    settings = {label: model.get_params() for label, model in models.items()}
    varied = {
        name
        for a, b in product(models, repeat=2)
        if type(models[a]) is type(models[b])
        for name in settings[a]
        if settings[a][name] != settings[b][name] and name not in ("seed", "device")
    }
    return {
        label: {name: value for name, value in own.items() if name in varied}
        for label, own in settings.items()
    }
