"""Write docs/claims.md from the tables of the reference run: python docs/claims.py"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from gfdnb.experiments import published
from gfdnb.studies.properties import PUBLISHED

DOCS = Path(__file__).parent
RUN = DOCS.parent / "outputs" / "paper"
GRAPHS = ["facebook", "amazon", "reddit"]
BASELINES = ["dominant", "cola", "anemone", "gradate", "ada-gad", "gadam", "tam"]
UNTESTABLE = "not testable"
Claim = tuple[str, str, str, str, str]  # claim, published, measured, verdict, lesson

HEADER = """# What reproduces

`python docs/claims.py` writes this page from the tables in `outputs/paper/`. Measured values are
means over seeds or splits 0-4 (0-1 for CoLA, ANEMONE, GRADATE and TAM), and AUROC unless named.
A figure is reproduced if it is within 0.03 of the published one, or 0.05 for a baseline. A claim
about several graphs is reproduced only if it holds on each; the brackets name where it fails.

Three values in a cell are for Facebook / Amazon / Reddit. The four in NAAST-GNN's rows are for
Amazon / Tolokers / Reddit / YelpChi. That last graph is rebuilt without its text features, and gets
one split (three for Table 3). The others are not graphs of that paper (our Amazon has one of its
three relations), and our copy of the paper has no tables. So those rows test its ideas with our
rebuilt equations, and not its figures.

| Claim | Published | Measured | Verdict | Lesson |
|---|---|---|---|---|
"""


def table(lesson: str, name: str, **options: object) -> pd.DataFrame:
    return pd.read_csv(next(RUN.glob(f"{lesson}_*/{name}.csv")), **options)


def listed(values: Iterable[float], form: str = ".3f") -> str:
    return " / ".join("–" if pd.isna(value) else format(value, form) for value in values)


def verdict(holds: pd.Series) -> str:
    failed = ", ".join(map(str, holds.index[~holds]))
    return f"**not reproduced** ({failed})" if failed else "reproduced"


def figures(claim: str, paper: pd.Series, ours: pd.Series, within: float, lesson: str) -> Claim:
    gap = (ours - paper).dropna().abs()
    return claim, listed(paper), listed(ours), verdict(gap <= within), lesson


def huge_table_2() -> Iterator[Claim]:
    paper = published("Table 2").set_index(["metric", "model", "graph"]).published.unstack()[GRAPHS]
    ours = {
        theirs: table("08", f"table_2_{name}", header=[0, 1], index_col=[0, 1])
        .droplevel(1)
        .xs("measured", axis=1, level=1)[GRAPHS]
        for theirs, name in {"auroc": "auroc", "auprc": "average_precision"}.items()
    }
    auroc = ours["auroc"]
    yield figures("HUGE Table 2: HUGE", paper.loc["auroc", "huge"], auroc.loc["huge"], 0.03, "08")
    claim = "Table 2: HUGE's AUPRC (measured as average precision)"
    yield figures(claim, paper.loc["auprc", "huge"], ours["auprc"].loc["huge"], 0.03, "08")
    for name in BASELINES:
        yield figures(f"Table 2: `{name}`", paper.loc["auroc", name], auroc.loc[name], 0.05, "08")
    lead = auroc.loc["huge"] - auroc.loc[BASELINES].max()
    claimed = paper.loc["auroc", "huge"] - paper.loc["auroc"].loc[BASELINES].max()
    claim = "Table 2: HUGE leads the best baseline, except on Reddit"
    yield claim, listed(claimed, "+.3f"), listed(lead, "+.3f"), verdict(lead[GRAPHS[:2]] > 0), "08"
    yield "Table 2: YelpChi, AmazonFull, YelpChiFull", "in the paper", "–", UNTESTABLE, "08"


def huge_ablations() -> Iterator[Claim]:
    rows = table("05", "table_3_auroc")
    paper, ours = (
        rows.pivot(index="model", columns="graph", values=column)[GRAPHS]
        for column in ("published", "auroc")
    )
    for model in rows.model.unique():
        yield figures(f"Table 3: {model}", paper.loc[model], ours.loc[model], 0.03, "05")
    pairs = table("05", "paired_differences").set_index(["model", "graph"])
    guides = pairs[pairs.index.get_level_values("model").str.endswith("guide")]
    in_table_3 = paper.columns[paper.notna().all()]
    best = guides.difference.groupby("graph").max()[GRAPHS]
    holds = (guides.verdict == "worse").groupby("graph").all()[in_table_3]
    claim = "Table 3: every other guide is worse, beyond noise (the best one less HALO)"
    claimed = paper.filter(like="guide", axis=0).max() - paper.loc["HUGE"]
    yield claim, listed(claimed, "+.3f"), listed(best, "+z.3f"), verdict(holds), "05"
    alpha = table("06", "alpha").pivot(index="alpha", columns="graph", values="auroc")[GRAPHS]
    drop = alpha.loc[0.5] - alpha.loc[0.0]
    claim = "Fig. 3a: α = 0 costs over 0.01 on Facebook and Amazon"
    yield claim, "a plot", listed(drop), verdict(drop[GRAPHS[:2]] > 0.01), "06"
    holds = alpha.max() - alpha.loc[0.5] < 0.005
    claim = "Fig. 3a: α = 0.5 is best, to within 0.005 (the best α)"
    yield claim, "0.5", listed(alpha.idxmax(), "g"), verdict(holds), "06"
    yield "Fig. 3b: scores by class on AmazonFull", "a plot", "other graphs", UNTESTABLE, "07"
    yield "Fig. 3c: AUROC against time on AmazonFull", "a plot", "other graphs", UNTESTABLE, "08"


def huge_theory() -> Iterator[Claim]:
    found = table("02", "table_1", index_col=0) == "✓"
    for name, claimed in PUBLISHED.iterrows():
        ticks = ("".join("✓" if x else "✗" for x in row) for row in (claimed, found.loc[name]))
        yield f"HUGE Table 1: `{name}`", *ticks, verdict(claimed == found.loc[name]), "02"


def naast() -> Iterator[Claim]:
    around = table("09", "neighborhoods", index_col=0)
    claim = "NAAST-GNN Fig. 1: the classes' neighbourhood distributions overlap by over a quarter"
    yield claim, "a plot", listed(around.overlap, ".2f"), verdict(around.overlap > 0.25), "09"
    league = table("14", "league").set_index(["graph", "model"])
    rivals = ["gcn", "graphsage", "gat", "bwgnn", "ghrn", "amnet", "pc-gnn", "pmp"]
    rivals += ["care-gnn", "h2-fdetector", "gdn", "gaga", "consisgad", "sec-gfd", "lsgnn"]
    for metric, name in {"auroc": "AUROC", "macro_f1": "macro-F1"}.items():
        scores = league[metric].unstack().loc[around.index]
        lead = scores.naast - scores[rivals].max(axis=1)
        claim = f"Table 2: it leads the best of {len(rivals)} graph networks in {name}"
        yield claim, "on most graphs", listed(lead, "+.3f"), verdict(lead > 0), "14"
    ablations = table("11", "ablations").set_index(["model", "graph"]).auroc
    verdicts = table("11", "verdicts").set_index(["model", "graph"]).AUROC
    for model in ("without NAA", "without ST", "with GAT", "high-pass only", "low-pass only"):
        change = (ablations[model] - ablations["full"])[around.index]
        holds = verdicts[model][around.index].str.endswith("worse")
        claim = f"Table 3: {model} is worse than the full model, beyond noise"
        yield claim, "worse", listed(change, "+z.3f"), verdict(holds), "11"
    curves = table("12", "learning_curves", index_col=[0, 1, 2])
    curves = curves.xs(("naast", "AUROC"), level=[1, 2]).loc[around.index]
    gain = curves["40%"] - curves["1%"]
    claim = "Table 4: training on 40% of the labels beats 1%"
    yield claim, "better", listed(gain, "+.3f"), verdict(gain > 0), "12"
    weights = table("13", "relative_weights", index_col=0)
    ratio = weights["cross"] / weights["same"]
    claim = "Fig. 3: cross-class edges weigh less than same-class ones (their ratio; split 0)"
    yield claim, "a drawing", listed(ratio, ".2f"), verdict(ratio < 1), "13"
    errors = table("13", "share_errors", index_col=0)
    ratio = errors.predicted / errors["single guess"]
    claim = "Fig. 3: predicted neighbourhoods beat one guess for all (ratio of errors; split 0)"
    yield claim, "a drawing", listed(ratio, ".2f"), verdict(ratio < 1), "13"
    claim = "Tables 1-4: the figures on YelpChi with its text, full Amazon, T-Finance and T-Social"
    yield claim, "lost from our copy", "–", UNTESTABLE, "14"


def page() -> str:
    lines = []
    for *cells, lesson in (*huge_theory(), *huge_table_2(), *huge_ablations(), *naast()):
        link = f"[{lesson}](../outputs/paper/{next(RUN.glob(f'{lesson}_*.ipynb')).name})"
        lines.append("| " + " | ".join([*cells, link]) + " |\n")
    return HEADER + "".join(lines)


if __name__ == "__main__":
    (DOCS / "claims.md").write_text(page(), encoding="utf-8")
