"""The manual's recipe for a detector in a notebook, each time in a fresh namespace."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

from gfdnb import experiments

PAGE = (Path(__file__).parents[2] / "docs" / "new-method.md").read_text(encoding="utf-8")
RECIPE = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1].replace(
    "simulate(", "simulate(400, "
)


def cached_after(code):
    namespace = {"__name__": "__main__"}
    exec(code, namespace)
    return namespace["results"].groupby("model", sort=False).cached.all().tolist()


def test_a_detector_from_a_notebook_is_cached_until_its_code_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("GFDNB_CACHE", str(tmp_path))
    in_workers = RECIPE.replace("seeds=range(3)", "seeds=range(3), jobs=2")
    printed = subprocess.check_output([sys.executable, "-c", in_workers], text=True)
    assert r"\toprule" in printed and "linear (ours) &" in printed
    assert cached_after("# a comment\n" + RECIPE) == [True, True]
    assert cached_after(RECIPE.replace("or [graph]", "+ [graph]")) == [False, True]
    assert cached_after(RECIPE.replace("= 0.5", "= 0.4")) == [False, True]


def test_the_league_as_latex():
    runs = [("a_1", "g&h", 0.5), ("a_1", "g&h", 0.7), ("b", "g&h", 0.4), ("b", "k", 0.9)]
    table = experiments.to_latex(
        pd.DataFrame(runs, columns=["model", "graph", "auroc"]), "auroc", 2
    )
    assert table.splitlines()[2:6] == [
        r" & g\&h & k \\",
        r"\midrule",
        r"a\_1 & \textbf{0.60} $\pm$ 0.14 & -- \\",
        r"b & 0.40 & \textbf{0.90} \\",
    ]
