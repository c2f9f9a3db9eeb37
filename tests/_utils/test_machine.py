"""Machines other than the one at hand, played by stand-ins: odd GPUs, limits and macOS."""

import builtins
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import awkward_graph

import gfdnb
from gfdnb._utils import devices, libraries, memory

GRAPH = awkward_graph(n_nodes=60)
GB = 10**9


@pytest.fixture(params=["The NVIDIA driver is too old", "CUDA error: no kernel image\nSee docs"])
def unusable_gpu(request, monkeypatch):
    """A GPU that torch counts but cannot start. Gives the first line of its error."""

    def fail():
        raise RuntimeError(request.param)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    for name in ("_lazy_init", "get_rng_state", "manual_seed", "manual_seed_all"):
        monkeypatch.setattr(torch.cuda, name, lambda *_: fail())
    devices._automatic.cache_clear()
    yield request.param.partition("\n")[0]
    devices._automatic.cache_clear()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["fused", "naast"])
def test_work_on_the_cpu_leaves_cuda_alone(name, unusable_gpu, tmp_path):
    model = gfdnb.detector(name, epochs=2, device="cpu")
    model.fit(GRAPH, gfdnb.split(GRAPH)).save(tmp_path / "model")
    assert gfdnb.load_model(tmp_path / "model", "cpu").decision_function(GRAPH).std() > 0
    assert gfdnb.sweep(model, GRAPH, [0]).device[0] == "cpu"


def test_auto_takes_the_cpu_and_says_why(unusable_gpu):
    with pytest.warns(UserWarning, match=rf"on the CPU, because .*\({unusable_gpu}\)\.$"):
        assert gfdnb.HUGE(epochs=1).fit(GRAPH).device_.type == "cpu"
    with pytest.raises(ValueError, match=unusable_gpu):
        gfdnb.HUGE(device="cuda").fit(GRAPH)


@pytest.mark.parametrize(
    ("own", "files"),
    [
        (
            "0::/pod/job",
            {
                "pod/job/memory.max": "max",
                "pod/memory.max": 3 * GB,
                "pod/memory.current": 3 * GB - 1000,
                "pod/memory.stat": "anon 7\nactive_file 200\ninactive_file 30\nactive_anon 9",
            },
        ),
        (
            "5:cpu:/\n4:memory:/docker/hidden",  # inside, the container's group is the top one
            {
                "memory/memory.limit_in_bytes": GB,
                "memory/memory.usage_in_bytes": GB - 1000,
                "memory/memory.stat": "cache 5\ntotal_active_file 200\ntotal_inactive_file 30",
            },
        ),
    ],
    ids=["cgroup v2", "cgroup v1"],
)
def test_a_containers_limit_counts(own, files, tmp_path, monkeypatch):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    assert memory.available() == 1230
    with pytest.raises(MemoryError, match="HUGE on graph.* needs about"):
        gfdnb.HUGE(device="cpu").fit(GRAPH)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(("limit", "use"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_process_limit_counts(limit, use):
    script = f"""
import psutil
from gfdnb._utils import memory
process = psutil.Process()
process.rlimit(psutil.{limit}, (process.memory_info().{use} + 200_000_000, psutil.RLIM_INFINITY))
print(memory.available())
"""
    left = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2])
    assert int(left) == pytest.approx(200e6, rel=0.05)


def test_a_failed_allocation_gets_the_usual_refusal(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 10**30)  # an estimate that misses
    with pytest.raises(MemoryError, match=r"^HUGE on graph ran out of memory\. Use a smaller"):
        gfdnb.HUGE(hidden=10**15, device="cpu").fit(GRAPH)
    with pytest.raises(RuntimeError, match="a bug"), memory.refusing("This", ""):
        raise RuntimeError("a bug")


def test_on_macos_a_failed_import_of_xgboost_names_libomp(monkeypatch):
    real_import = builtins.__import__

    def without_openmp(name, *rest):
        if name == "xgboost":
            raise ValueError("\nXGBoost Library (libxgboost.dylib) could not be loaded.")
        return real_import(name, *rest)

    monkeypatch.setattr(builtins, "__import__", without_openmp)
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(ImportError, match="brew install libomp\nXGBoost Library"):
        libraries.import_xgboost()
