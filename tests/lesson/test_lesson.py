import html
import json
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import torch
from jupyter_client.manager import start_new_kernel

from gfdnb import simulate
from gfdnb.lesson import Lesson, interact, plain, say
from gfdnb.lesson.own_tables import in_parameters, score_own_tables
from gfdnb.lesson.review_desk import ReviewDesk

PARAMETERS = 'datasets = ["simulated"]\nseeds = [3]\nlr = 0.1\nfast = True'


@pytest.fixture
def shown(monkeypatch):
    """What a notebook would display, in order."""
    items = []
    for module in ("gfdnb.lesson.lesson", "gfdnb.lesson.display"):
        monkeypatch.setattr(f"{module}.display", lambda item, **_: items.append(item))
    return items


@pytest.fixture
def lesson(tmp_path, monkeypatch, shown):
    monkeypatch.setenv("GFDNB_OUTPUT", str(tmp_path))
    with plt.rc_context():
        yield Lesson("00_test", {})


def after_papermill(injected):
    """The namespace of a kernel that has run the parameters and papermill's cell."""
    cells = ["", PARAMETERS, f"# Parameters\n{injected}\n", "lesson = ..."]
    namespace = {"In": cells}
    exec("\n".join(cells[:3]), namespace)
    with plt.rc_context():
        Lesson("00_test", namespace)
    return namespace


def test_plain_papermill_values_get_their_types():
    space = after_papermill('seeds = "[0,1]"\nlr = "1e-3"\nfast = "false"\ndataset = "amazon"')
    values = [space[name] for name in ("seeds", "lr", "fast", "datasets")]
    assert values == [[0, 1], 0.001, False, ["amazon"]]


@pytest.mark.parametrize(
    ("injected", "message"), [("seed = 1", "Did you mean 'seeds'"), ('lr = "low"', "be a number")]
)
def test_plain_papermill_mistakes_stop_the_lesson(injected, message):
    with pytest.raises(ValueError, match=message):
        after_papermill(injected)


def test_the_first_seed_seeds_the_global_generators():
    after_papermill("seeds = [5, 6]")
    assert np.random.random() == np.random.RandomState(5).random()
    assert torch.initial_seed() == 5


@pytest.mark.parametrize(
    ("answer", "expected", "correct"),
    [
        (0.33333, 1 / 3, True),
        (0.33, 1 / 3, False),
        (np.float32(2), 2, True),
        (torch.tensor([1.0, 2.0], requires_grad=True), np.array([1, 2]), True),
        (pd.Series([1.0, 2.0]), (1, 2), True),
        ([[1], [2]], [1, 2], False),
        (1, [1, 1], False),
        ([1], [1, 1], False),
        ({"a": np.nan}, {"a": np.nan}, True),
        ({"a": 1, "b": 2}, {"a": 1}, False),
        (None, 0.0, False),
        (None, False, False),
        ("halo", "halo", True),
    ],
)
def test_a_check_compares_values_not_containers(lesson, shown, answer, expected, correct):
    lesson.check(lambda: answer, expected, hint="Count again.")
    assert lesson.checks == [correct]
    assert ("Count again." in shown[0].data) != correct


@pytest.mark.parametrize(
    ("error", "message"),
    [(NotImplementedError(), "Write your answer"), (KeyError("x"), "raised KeyError")],
)
def test_a_check_never_raises(lesson, shown, error, message):
    def attempt():
        raise error

    lesson.check(attempt, 1, hint="Count again.")
    assert lesson.checks == [False]
    assert message in shown[0].data and "Count again." in shown[0].data


def test_a_table_is_shown_rounded_and_saved_whole_and_its_text_stays_text(lesson, shown, tmp_path):
    lesson.table("../top", pd.DataFrame({"id": ["=1+1", "<b>"], "score": [-1 / 3, 2e-7]}))
    page = shown[0]["text/html"]
    assert "&lt;b&gt;" in page and "-0.333<" in page and "2.0e-07" in page
    saved = pd.read_csv(tmp_path / "_top.csv")
    assert saved.to_dict("list") == {"id": ["'=1+1", "<b>"], "score": [-1 / 3, 2e-7]}


def test_a_figure_is_shown_once_and_saved(lesson, shown, tmp_path):
    figure, axes = plt.subplots(1, 2, figsize=(2, 1))
    lesson.figure("pair", axes)
    assert (tmp_path / "pair.png").read_bytes() == shown[0].data
    assert not plt.fignum_exists(figure.number)


@pytest.mark.parametrize(
    ("labels", "fault"), [([-1, -1], "no labels"), ([0, -1], "labels of one class only")]
)
def test_a_lesson_that_needs_labels_says_so_at_once(lesson, tmp_path, labels, fault):
    path = tmp_path / "mine.npz"
    np.savez(path, edges=[[0, 1]], features=np.eye(2), labels=labels)
    with pytest.raises(ValueError, match=f"mine has {fault}"):
        lesson.load(str(path))
    assert lesson.load(str(path), needs_labels=False).n_nodes == 2


def test_finish_records_graphs_checks_and_versions(lesson, tmp_path):
    graph = lesson.load("simulated")
    lesson.load("simulated")
    lesson.check(lambda: 1, 1, "")
    lesson.check(lambda: 1, 2, "")
    lesson.finish()
    record = json.loads((tmp_path / "record.json").read_text())
    assert [entry["checksum"] for entry in record["graphs"]] == [graph.fingerprint]
    assert record["checks"] == {"passed": 1, "total": 2}
    assert record["versions"]["numpy"] == np.__version__


def test_names_stay_text_in_a_sentence(shown):
    say(f"<i> 1 < 2 `<code>` {plain('*a* $5')}")
    assert shown[0].data == "&lt;i> 1 < 2 `<code>` &#42;a&#42; &#36;5"


@pytest.mark.parametrize("is_live", [True, False])
def test_a_slider_is_built_only_for_a_live_front_end(is_live, monkeypatch):
    request = {"content": {"allow_stdin": is_live}}
    shell = SimpleNamespace(kernel=SimpleNamespace(get_parent=lambda: request))
    monkeypatch.setattr("gfdnb.lesson.display.get_ipython", lambda: shell)
    calls = []
    interact(lambda size: calls.append(size), size=(0, 4))
    assert calls == [2] * is_live


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("04_huge", {"epochs": -1}, "epochs must be a whole number from 1"),
        ("04_huge", {"lr": 0}, "lr must be a number above 0"),
        ("04_huge", {"seeds": [1, 1]}, "seeds holds a value twice"),
        ("04_huge", {"device": "gpu"}, "Unknown device"),
        ("05_huge_ablations", {"datasets": ["simulated", "amazn"]}, "Did you mean 'amazon'"),
        (
            "12_how_many_labels",
            {"shares": [0.1, 40]},
            "shares must be a number above 0 and below 1",
        ),
        ("03_halo_against_labels", {"scaling": "row"}, "Did you mean 'rows'"),
    ],
)
def test_a_lessons_parameters_are_checked_before_any_work(name, given, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        Lesson(name, given)


def test_the_review_desk_counts_and_stops_at_its_budget():
    graph = simulate(300)
    desk = ReviewDesk(graph, graph.labels * 1.0, pd.DataFrame({"chance": [0.5, 1]}), 10, 0)
    loop, top, bottom, _ = desk.buttons
    for button in (bottom, top, loop):
        button.click()
    assert desk.hits == [0, 10] and loop.disabled
    assert "found 10</b>, with 0 reviews left. By now: chance 1." in desk.board.value
    desk.again.click()
    assert desk.hits == [] and not loop.disabled


@pytest.mark.parametrize(
    ("answer", "expected", "words"),
    [
        ([np.float64(1 / 3), np.int64(2)], [1 / 3, 3], "value 2 of 2.|Expected: [0.33333, 3]"),
        ([np.float64(1 / 3), np.int64(2)], [1 / 3, 3], "You got: [0.33333, 2]"),
        (np.zeros(1000), [0, 0], "should be 2 values, not 1,000|0, 0, …]"),
        ({"a": True, "b": False}, {"a": True, "b": True}, "Expected: b: True|You got: b: False"),
        ([None, None], [1, 2], "returns nothing"),
    ],
)
def test_a_wrong_answer_is_told_what_was_expected(lesson, shown, answer, expected, words):
    lesson.check(lambda: answer, expected, hint="Count again.")
    assert [part for part in words.split("|") if part not in html.unescape(shown[0].data)] == []


SET_UP = "%reload_ext gfdnb.lesson"
STOPPED = "import slow, time\nfor _ in range(3000): time.sleep(0.01)"


@pytest.mark.parametrize(
    ("cells", "errors"),
    [
        pytest.param([f"{SET_UP}\n{STOPPED}"], ["KeyboardInterrupt"], id="in the set-up cell"),
        pytest.param([SET_UP, STOPPED], [None, "KeyboardInterrupt"], id="in a later cell"),
    ],
)
def test_stop_waits_for_an_import_to_end(tmp_path, cells, errors):
    (tmp_path / "slow.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\nend = 1")
    manager, kernel = start_new_kernel(cwd=tmp_path)
    try:
        replies = [
            kernel.execute_interactive(cell, stop_on_error=False)
            for cell in [*cells, "assert slow.end"]
        ]
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    assert [reply["content"].get("ename") for reply in replies] == [*errors, None]


@pytest.mark.parametrize(
    ("advice", "reworded"),
    [
        ("Give --ids separate if", 'Give options = {"ids": "separate"} if'),
        (
            "--decimal point or comma.",
            'options = {"decimal": "point"} or options = {"decimal": "comma"}.',
        ),
        ("with --exclude 'a b'.", "with exclude = ['a b']."),
        (
            "give it as --label, or --keep it",
            'give it as label_column, or name it in options["keep"]',
        ),
        ('give --normal-value "".', 'give options = {"normal_value": ""}.'),
        ("the cell '--id' or a--id or --other", "the cell '--id' or a--id or --other"),
    ],
)
def test_advice_names_the_lessons_parameters(advice, reworded):
    assert in_parameters(advice) == reworded


def test_an_ambiguous_table_gets_advice_that_the_lesson_can_follow():
    table = pd.DataFrame({"a": list("xyz"), "b": list("yzx"), "on": ["1/2/25", "3/2/25", "2/2/25"]})
    columns = {"source": "a", "target": "b", "time": "on"}
    with pytest.raises(ValueError, match='Give options = {"dates": "day-first"} or'):
        score_own_tables(table, **columns)
    assert len(score_own_tables(table, **columns, dates="day-first").alerts) == 3
