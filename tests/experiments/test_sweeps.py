import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch

import gfdnb
from gfdnb import experiments
from gfdnb.experiments import code_version, runs, store, sweep, workers

GRAPH = gfdnb.simulate(300)
MODELS = experiments.grid(gfdnb.HUGE(epochs=2, hidden=8), alpha=[0, 1])


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GFDNB_CACHE", str(tmp_path / "cache"))


def scores(results):
    return np.stack([experiments.scores_of(key) for key in results.key])


def test_a_second_sweep_trains_nothing(monkeypatch):
    first = sweep(MODELS, GRAPH, [0, 1], embeddings=True)
    assert first[["alpha", "seed"]].to_numpy().tolist() == [[0, 0], [1, 0], [0, 1], [1, 1]]
    direct = gfdnb.HUGE(epochs=2, hidden=8, alpha=1, seed=1).fit(GRAPH)
    assert scores(first)[3] == pytest.approx(direct.decision_function(GRAPH), abs=1e-5)
    assert first.auroc[3] == gfdnb.metrics.auroc(GRAPH.labels, scores(first)[3])
    monkeypatch.delattr(workers, "execute")
    second = sweep(MODELS, GRAPH, [0, 1])
    assert second.pop("cached").all() and not first.pop("cached").any()
    pd.testing.assert_frame_equal(first, second)
    assert experiments.embeddings_of(first.key[0])["gnn"].shape == (300, 8)


def test_whatever_changes_a_result_changes_its_key():
    model, labels = gfdnb.NAAST(epochs=1), GRAPH.labels.copy()
    normals, frauds = (np.flatnonzero(labels == label) for label in (0, 1))
    labels[normals[:5]], labels[frauds[:5]] = 1, 0
    changes = [
        {},
        {"models": gfdnb.NAAST(epochs=2)},
        {"graphs": GRAPH.with_features(GRAPH.features + 1)},
        {"graphs": GRAPH.with_labels(labels)},
        {"graphs": gfdnb.Graph.from_edges(GRAPH.edges[1:], GRAPH.features, GRAPH.labels)},
        {"seeds": [1]},
        {"train": 0.3},
    ]
    keys = {sweep(**{"models": model, "graphs": GRAPH, "seeds": [0]} | c).key[0] for c in changes}
    assert len(keys) == len(changes)


def test_code_counts_in_the_key_and_comments_do_not(tmp_path, monkeypatch):
    package = shutil.copytree(code_version.PACKAGE, tmp_path / "gfdnb")
    monkeypatch.setattr(code_version, "PACKAGE", package)
    versions = []
    for moment, line in enumerate(["", "# a comment\n", "CHANGED = 1\n"]):
        with (package / "ops" / "sparse.py").open("a", encoding="utf-8") as file:
            file.write(line)
        for path in package.rglob("*.py"):
            os.utime(path, (moment, moment))
        versions.append(code_version.code_version(gfdnb.HUGE))
    assert versions[0] == versions[1] != versions[2]


@pytest.mark.parametrize(
    ("statement", "counted"),
    [
        ("from gfdnb import kit", {"kit/__init__.py", "kit/inner.py"}),
        ("import gfdnb.kit.other", {"kit/__init__.py", "kit/inner.py", "kit/other.py"}),
        ("from ..kit import helper", {"kit/__init__.py", "kit/inner.py"}),
        ("from gfdnb import shortcut", {"kit/__init__.py", "kit/inner.py", "kit/other.py"}),
        ("import os", set()),
    ],
)
def test_code_in_and_behind_a_packages_init_counts(tmp_path, monkeypatch, statement, counted):
    files = {
        "__init__.py": "",
        "__init__.pyi": "from .kit.other import shortcut",
        "experiments/runs.py": "",
        "models/mine.py": statement,
        "kit/__init__.py": "from .inner import helper",
        "kit/inner.py": "",
        "kit/other.py": "",
    }
    monkeypatch.setattr(code_version, "PACKAGE", tmp_path)

    def version_after_editing(edited):
        code_version._read.cache_clear()
        for name, code in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(code + "\nCHANGED = 1" * (name == edited))
            os.utime(tmp_path / name, (0, 0))
        return code_version.code_version(type("Mine", (), {"__module__": "gfdnb.models.mine"}))

    kit, unedited = [name for name in files if "kit" in name], version_after_editing(None)
    assert {name for name in kit if version_after_editing(name) != unedited} == counted


def test_a_damaged_entry_is_recomputed():
    first = sweep(MODELS, GRAPH, [0])
    expected, path = scores(first), store.path_of(first.key[0])
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 3] ^= 0xFF
    for content in (damaged, damaged[:100], b""):
        path.write_bytes(content)
        again = sweep(MODELS, GRAPH, [0])
        assert again.cached.tolist() == [False, True]
        assert np.array_equal(scores(again), expected)


def test_an_interrupted_sweep_loses_only_the_run_in_flight(monkeypatch):
    execute = workers.execute

    def interrupted(key, run):
        if run.model.seed == 2:
            raise KeyboardInterrupt
        return execute(key, run)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(workers, "execute", interrupted)
        sweep("halo", GRAPH, range(4))
    assert sweep("halo", GRAPH, range(4)).cached.tolist() == [True, True, False, False]


def test_writers_at_once_never_leave_a_partial_entry():
    key = sweep("halo", GRAPH, [0]).key[0]
    outcome = store.read(key)

    def write_and_read(_):
        store.write(key, outcome)
        return np.array_equal(store.read(key)["scores"], outcome["scores"])

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write_and_read, range(40)))


def test_a_failed_run_is_reported_and_loses_no_other():
    models = {"bad": gfdnb.HUGE(measure="nope"), "good": "halo"}
    with pytest.raises(experiments.SweepError, match=r"(?s)1 of 2 runs failed.*Unknown measure"):
        sweep(models, GRAPH, [0])
    results = sweep(models, GRAPH, [0], keep_going=True)
    assert results.cached.tolist() == [False, True]
    assert experiments.summarize(results).auroc.isna().tolist() == [True, False]


@pytest.mark.parametrize("where", ["processes", "dask"])
def test_workers_give_the_serial_results(where, tmp_path, monkeypatch):
    serial = scores(sweep(MODELS, GRAPH, [0, 1], jobs=1))
    monkeypatch.setenv("GFDNB_CACHE", str(tmp_path / "other"))
    if where == "dask":
        distributed = pytest.importorskip("distributed")
        options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
        with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
            results = sweep(MODELS, GRAPH, [0, 1], cluster=cluster.scheduler_address)
    else:
        results = sweep(MODELS, GRAPH, [0, 1], jobs=2)
    assert not results.cached.any()
    assert np.array_equal(scores(results), serial)


def test_a_run_is_kept_under_the_device_and_code_of_the_worker_that_trained_it(monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        for name, mine in (("resolve_device", torch.device("cuda")), ("code_version", "newer")):
            with monkeypatch.context() as patch:  # this process alone, and not the worker
                patch.setattr(runs, name, lambda _, mine=mine: mine)
                remote = sweep("halo", GRAPH, [0], cluster=cluster.scheduler_address)
                assert not sweep("halo", GRAPH, [0]).cached[0]
    assert remote.cached[0] and remote.device[0] == "cpu"
    assert sweep("halo", GRAPH, [0], device="cpu").key[0] == remote.key[0]


def test_equal_runs_are_trained_once():
    results = sweep("halo", GRAPH, [0], train=[0.2, 0.4])
    assert results.key.nunique() == results.fit_seconds.nunique() == 1


def test_tuning_sees_no_test_score():
    candidates = experiments.grid(gfdnb.NAAST(), epochs=[1, 40])
    best, trials = experiments.tune(candidates, GRAPH)
    assert best.epochs == trials.epochs[trials.val_average_precision.idxmax()]
    assert not set(trials) & set(gfdnb.metrics.NAMES)


def test_hand_worked_paired_differences():
    auroc = {"base": [0.5, 0.7, 0.9], "steady": [0.51, 0.72, 0.915], "noisy": [0.6, 0.6, 0.93]}
    rows = [("g", m, seed, x) for m, values in auroc.items() for seed, x in enumerate(values)]
    results = pd.DataFrame(rows, columns=["graph", "model", "seed", "auroc"])
    table = experiments.paired_differences(results, "base")
    assert table.verdict.tolist() == ["better", "within noise"]
    assert table.low[0] == pytest.approx(0.015 - 4.3027 * 0.005 / 3**0.5, abs=1e-5)


def test_published_figures_are_kept_apart():
    table = experiments.published("Table 3").set_index(["model", "graph", "metric"])
    assert table.published["without alignment", "amazon", "auroc"] == pytest.approx(0.561, abs=1e-3)
    assert not set(table) & set(gfdnb.metrics.NAMES)


def test_each_split_is_tuned_on_its_own_validation_nodes():
    settings = experiments.grid("xgboost", depth=[1, 6])
    every = sweep(settings, GRAPH, range(4))
    tuned = experiments.sweep_tuned({"trees": settings}, GRAPH, range(4))
    assert tuned.model.tolist() == ["trees"] * 4 and tuned.setting.nunique() == 2
    best = every.groupby("seed").val_average_precision.max()
    assert tuned.val_average_precision.tolist() == best.tolist()


@pytest.mark.parametrize("seeds", [[0], [0, 1, 2]])
def test_runs_that_cannot_vary_give_no_interval(seeds):
    gaps = experiments.paired_differences(sweep(["halo", "degree"], GRAPH, seeds), "halo")
    assert gaps.verdict.tolist() == ["cannot tell"] and gaps.low.isna().all()
    with pytest.raises(ValueError, match="twice"):
        sweep("halo", GRAPH, [*seeds, 0])


def test_a_large_graph_can_take_fewer_seeds(monkeypatch):
    monkeypatch.setattr("gfdnb.experiments.sweeps.LARGE_EDGES", GRAPH.n_edges - 1)
    results = sweep(
        "degree", {"large": GRAPH, "small": gfdnb.simulate(50)}, [7, 3, 5], large_runs=2
    )
    assert results.groupby("graph").seed.agg(list).to_dict() == {
        "large": [7, 3],
        "small": [7, 3, 5],
    }
