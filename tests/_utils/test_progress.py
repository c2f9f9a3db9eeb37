import sys
from functools import partial

from tqdm import tqdm

from gfdnb._utils import progress as module
from gfdnb._utils.progress import progress


def test_in_jupyter_a_bar_inside_another_adds_no_lines(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys.modules.get("ipykernel"))
    monkeypatch.setattr(module, "progress_wanted", lambda: True)
    at_once = partial(tqdm, mininterval=0)
    monkeypatch.setattr(module, "tqdm", lambda *a, delay, **options: at_once(*a, **options))

    pairs = [(i, j) for i in progress(range(2), "runs") for j in progress(range(2), "epochs")]

    shown = capsys.readouterr()
    assert pairs == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert "runs" in shown.out and "epochs" in shown.out
    assert "\n" not in shown.out and shown.err == ""
