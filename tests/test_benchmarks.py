"""The benchmarks measure the right thing. Nothing here depends on how long anything takes."""

import sys
import time
from importlib import import_module, reload
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import gfdnb
from benchmarks import epochs, gpu_check
from benchmarks.graphs import usable
from gfdnb.studies.profiling import measure


def test_the_literal_naast_trains_as_the_package_does():
    pytest.importorskip("dgl")
    graph = gfdnb.simulate(300)
    kinds = (gfdnb.NAAST, epochs.LiteralNAAST)
    ours, literal = (kind(epochs=5, device="cpu").fit(graph, gfdnb.split(graph)) for kind in kinds)
    assert ours.history_.loss.tolist() == pytest.approx(literal.history_.loss.tolist(), rel=1e-4)


def test_the_gpu_check_passes_on_agreement_and_fails_without(monkeypatch):
    quick = ["--device", "cpu", "--sizes", "--models"]
    assert gpu_check.main([*quick, "naast"]) == 0
    exact, errors = gpu_check.loss_and_gradients, iter([1, 1.01, 1, 1])
    monkeypatch.setattr(
        gpu_check, "loss_and_gradients", lambda *given: exact(*given) * next(errors)
    )
    assert gpu_check.main(quick) == 1


def test_measure_sees_memory_that_the_call_gives_back():
    def hold():
        held = np.ones(50_000_000)
        time.sleep(0.5)
        return held.sum()

    assert measure(hold).gigabytes > measure(lambda: None).gigabytes + 0.3


def test_the_benchmarks_run_without_the_resource_module_of_unix(monkeypatch):
    monkeypatch.setitem(sys.modules, "resource", None)
    isolation, commands = (
        reload(import_module(f"benchmarks.{m}")) for m in ("isolation", "commands")
    )
    holding = "import time; held = b'x' * 300_000_000; time.sleep(0.5)"
    assert 0.3 < commands.python("-c", holding)["peak GB"] < 0.4
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(peak_wset=2e9))
    assert isolation.peak_gigabytes() == 2


def test_a_detector_whose_library_is_missing_is_left_out_and_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    monkeypatch.delitem(sys.modules, "gfdnb.models.baselines.trees", raising=False)
    assert list(usable(["xgboost", "huge"])) == ["huge"]
    assert "Leaving out xgboost" in capsys.readouterr().err
