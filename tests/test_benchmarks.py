"""The benchmarks measure the right thing. Nothing here depends on how long anything takes."""

import time

import numpy as np
import pytest

import gfdnb
from benchmarks import epochs, gpu_check
from gfdnb.profiling import measure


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
