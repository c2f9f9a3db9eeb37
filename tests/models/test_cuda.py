import numpy as np
import pytest
import torch
from helpers import awkward_graph
from pretend_cuda import on_gpu, pretend_cuda

import gfdnb
from gfdnb.models.registry import DETECTORS
from gfdnb.models.saving import SAVABLE

PLAIN = awkward_graph(n_nodes=80)
GRAPH = gfdnb.Graph.from_edges(
    PLAIN.edges, PLAIN.features, PLAIN.labels, relations=np.arange(PLAIN.n_edges) % 2
)
BRIEF = {"epochs": 2, "global_epochs": 2, "rounds": 2, "chains": 1, "cuts": 1, "candidates": 2}


def test_the_pretence_catches_what_cuda_would():
    with pretend_cuda():
        there = torch.ones(3, device="cuda") * 2
        assert there[torch.tensor([0])].cpu().numpy() == [2] and there.device.type == "cuda"
        with pytest.raises(RuntimeError, match="same device"):
            there + torch.ones(3)
        with pytest.raises(RuntimeError, match="same device"):
            torch.ones(3)[there.long()]
        with pytest.raises(TypeError, match="to numpy"):
            np.asarray(there)


@pytest.mark.parametrize("name", DETECTORS)
def test_every_detector_keeps_its_tensors_on_the_device(name, tmp_path):
    model = gfdnb.detector(name, device="cuda")
    model.set_params(**{key: BRIEF[key] for key in BRIEF.keys() & model.get_params().keys()})
    with pretend_cuda():
        found = model.fit_assess(GRAPH, gfdnb.split(GRAPH))
        if hasattr(model, "network_"):
            assert all(map(on_gpu, model.network_.parameters()))
        if name in SAVABLE:
            assert np.isfinite(found.explain([0, 1]).to_numpy()).all()
            model.save(tmp_path / "model")
    assert np.ptp(found.scores) > 0
    if name in SAVABLE:
        on_cpu = gfdnb.load_model(tmp_path / "model", "cpu").decision_function(GRAPH)
        assert on_cpu == pytest.approx(found.scores, abs=1e-4)
