import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import awkward_graph
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from sklearn.exceptions import NotFittedError

import gfdnb
from gfdnb.models.saving import SAVABLE

SAVED = Path(__file__).parents[1] / "saved"
GRAPH = awkward_graph(n_nodes=80)


@pytest.fixture
def saved(tmp_path):
    gfdnb.HUGE(epochs=1).fit(GRAPH).save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, field, old, new):
    with safe_open(path, "numpy") as file:
        header = file.metadata()
    assert old in header[field]
    arrays = {name: array.copy() for name, array in load_file(path).items()}
    save_file(arrays, path, header | {field: header[field].replace(old, new)})


@pytest.mark.parametrize("name", SAVABLE)
def test_a_saved_model_opens_whole(name, tmp_path):
    model = gfdnb.detector(name, seed=3, **{} if name == "stacked" else {"epochs": 3})
    model.fit(GRAPH, gfdnb.split(GRAPH))
    model.save(tmp_path / "first")
    gfdnb.load_model(tmp_path / "first").save(tmp_path / "second")
    loaded = gfdnb.load_model(tmp_path / "second")
    assert loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    for graph in (GRAPH, awkward_graph(seed=5)):
        assert np.array_equal(loaded.decision_function(graph), model.decision_function(graph))
    if hasattr(model, "history_"):
        pd.testing.assert_frame_equal(loaded.history_, model.history_)


def test_a_model_trained_on_a_gpu_loads_on_a_cpu(saved):
    rewrite(saved, "model", '"device": "auto"', '"device": "cuda"')
    assert np.isfinite(gfdnb.load_model(saved, "cpu").decision_function(GRAPH)).all()


@pytest.mark.parametrize(
    ("field", "old", "new", "message"),
    [
        ("format_version", "2", "3", "format version 3 .* upgrade"),
        ("model", '"huge"', '"tam"', "unknown detector"),
        ("model", '"hidden": 128', '"hidden": 1000000000', "size mismatch"),
        ("model", '"scaler":', '"object":', "unknown kind of value"),
    ],
)
def test_a_changed_header_is_refused(saved, field, old, new, message):
    rewrite(saved, field, old, new)
    with pytest.raises(ValueError, match=message):
        gfdnb.load_model(saved)


def test_other_files_are_refused(saved):
    for content in (saved.read_bytes()[:-10], b"", pickle.dumps(gfdnb.HUGE())):
        saved.write_bytes(content)
        with pytest.raises(ValueError, match="cannot be read as a saved model"):
            gfdnb.load_model(saved)


def test_a_failed_save_leaves_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(NotFittedError):
        gfdnb.HUGE().save(saved)
    with pytest.raises(ValueError, match="can be saved"):
        gfdnb.detector("degree").fit(GRAPH).save(saved)
    assert saved.read_bytes() == before


@pytest.mark.parametrize("name", ["fused", "stacked", "huge", "naast"])
def test_models_saved_in_format_1_still_open(name, tmp_path):
    with safe_open(SAVED / f"1-{name}.model", "numpy") as file:
        recorded = json.loads(file.metadata()["extra"])
    graph = gfdnb.Graph.from_edges(recorded["edges"], recorded["features"])
    gfdnb.load_model(SAVED / f"1-{name}.model").save(tmp_path / "again")
    for path in (SAVED / f"1-{name}.model", tmp_path / "again"):
        scores = gfdnb.load_model(path).decision_function(graph)
        assert scores == pytest.approx(recorded["scores"], abs=1e-4)


@pytest.mark.parametrize("name", ["stacked", "fused"])
def test_models_saved_from_tables_in_format_1_give_their_scores(name, tmp_path):
    """These tables have refunds and seconds since 1970, which a new model would read otherwise."""
    recorded = pd.read_csv(SAVED / "1-tables-scores.csv", dtype={"id": str}, index_col="id")[name]
    tables, first = (SAVED / "1-accounts.csv", SAVED / "1-payments.csv"), f"1-tables-{name}.model"
    for model, save in ((SAVED / first, tmp_path / "again"), (tmp_path / "again", None)):
        alerts = gfdnb.score_tables(*tables, model=model, save=save).alerts.set_index("id")
        assert alerts.score[recorded.index].tolist() == pytest.approx(recorded.tolist(), abs=1e-4)
