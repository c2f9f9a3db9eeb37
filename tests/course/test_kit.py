import json
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from typer.testing import CliRunner

from gfdnb.cli.app import app
from gfdnb.course.copies import BLANK, without_answers
from gfdnb.course.links import relink
from gfdnb.lesson import sources

EXERCISE = """def double(x):
    ### BEGIN SOLUTION
    return secret_one
    ### END SOLUTION


def halve(x):
    if x:
        ### BEGIN SOLUTION
        secret_two = 2
        ### END SOLUTION
    return x"""
OPENING = r"""# {number}. Is <b>it</b> fraud?

**Study time:** 45 minutes.
See [lesson 02](02_two.ipynb), the [terms](../docs/terms.md#alert-budget)
and the [code](../gfdnb/graph.py). With $h_i < 1$:

$$s_i = \frac{a}{b} LONG$$
""".replace("LONG", "+ x_i " * 60)
WIDE_PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="2000" height="50"></svg>'


def gfdnb(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def lesson(number, executed=False):
    def code(source, **data):
        outputs = [new_output("display_data", data)] if executed else []
        return new_code_cell(source, outputs=outputs)

    opening = OPENING.replace("{number}", number)
    script = "<script>document.title = 'ran'</script>"
    table = f"<table><tr>{'<td>measured</td>' * 30}</tr></table>"
    cells = [
        new_markdown_cell(opening.replace("](../", "](../../") if executed else opening),
        code("table = " + "1 + " * 60 + "1", **{"text/html": table + script}),
        code("figure", **{"image/svg+xml": WIDE_PICTURE}),
        code("text", **{"text/plain": "<i>text</i>"}),
        code(EXERCISE, **{"text/plain": "secret_output"}),
        code("lesson.check(lambda: double(1), 2, 'Add.')", **{"text/markdown": "secret_verdict"}),
        new_markdown_cell("secret_prose", metadata={"tags": ["answer"]}),
    ]
    return new_notebook(cells=cells)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Three small lessons, a manual, and a paper run in which the third lesson failed."""
    monkeypatch.setattr(sources, "_PACKAGE", tmp_path / "gfdnb")
    monkeypatch.chdir(tmp_path)
    for folder in ("notebooks", "docs", "outputs/paper"):
        Path(folder).mkdir(parents=True)
    Path("docs/terms.md").write_text(
        "# Terms\n## Alert budget\n[Lesson 01](../outputs/paper/01_one.ipynb)"
    )
    records = {}
    for name, status in {"01_one": "ok", "02_two": "ok", "03_three": "failed"}.items():
        nbformat.write(lesson(name[:2]), f"notebooks/{name}.ipynb")
        nbformat.write(lesson(name[:2], executed=True), f"outputs/paper/{name}.ipynb")
        records[name] = {"status": status, "profile": "paper", "graphs": [{"name": "amazon"}]}
    Path("outputs/paper/record.json").write_text(json.dumps({"lessons": records}))


def text_of(folder):
    return "".join(
        path.read_text(errors="replace")
        for path in Path(folder).rglob("*.*")
        if "_static" not in path.parts
    )


def test_each_solution_becomes_a_blank_at_its_own_depth():
    blanked = without_answers(new_notebook(cells=[new_code_cell(EXERCISE)])).cells[0].source
    assert blanked == (
        f"def double(x):\n    {BLANK}\n\n\ndef halve(x):\n    if x:\n        {BLANK}\n    return x"
    )


@pytest.mark.parametrize(
    "source",
    [
        "### BEGIN SOLUTION\nx",
        "x\n### END SOLUTION",
        "## begin solution\nx\n### END SOLUTION",
        "### BEGIN SOLUTION\nx\n### BEGIN SOLUTION\ny\n### END SOLUTION",
    ],
)
def test_a_broken_marker_is_refused_rather_than_leaked(source):
    with pytest.raises(ValueError, match="misspelt or unpaired marker"):
        without_answers(new_notebook(cells=[new_code_cell(source)]))


@pytest.mark.parametrize(
    ("written", "rewritten"),
    [
        ("[a](02_b.ipynb#why)", "[a](02_b.html#why)"),
        ("[`a`](../docs/c.md)", "[`a`](docs/c.html)"),
        ("![a](../docs/d.png)", "![a](docs/d.png)"),
        ("[`a.py`](../gfdnb/a.py)", "`a.py`"),
        ("[a](https://example.org/b) [c](#d)", "[a](https://example.org/b) [c](#d)"),
        ("`f[0](x)`\n```\ng[0](x)\n```", "`f[0](x)`\n```\ng[0](x)\n```"),
    ],
)
def test_links_follow_their_files(written, rewritten):
    places = {"notebooks/01_a.ipynb": "01_a.html", "notebooks/02_b.ipynb": "02_b.html"}
    places |= {"docs/c.md": "docs/c.html", "docs/d.png": "docs/d.png"}
    assert relink(written, "notebooks/01_a.ipynb", places) == rewritten


def test_answers_reach_the_instructor_only(project):
    result = gfdnb("course", "--out", "kit")
    assert result.exit_code == 0, result.output
    assert "secret" not in text_of("kit/student") + text_of("kit/book")
    for answer in ("secret_one", "secret_two", "secret_prose"):
        assert answer in Path("kit/instructor/01_one.ipynb").read_text()
    student = nbformat.read("kit/student/01_one.ipynb", 4)
    nbformat.validate(student)
    assert "[terms](docs/terms.md#alert-budget)" in student.cells[0].source
    assert "(../01_one.ipynb)" in Path("kit/student/docs/terms.md").read_text()

    gfdnb("course", "--out", "kit", "--solutions")
    assert "secret_one" in text_of("kit/book") and "secret" not in text_of("kit/student")


def test_the_book_says_which_run_it_shows(project):
    said = gfdnb("course", "--out", "kit").stdout
    assert f"results in {Path('outputs/paper')}. Choose another run with --run" in said
    assert "show no results: 03_three" in said
    first, third = (Path(f"kit/book/{name}.html").read_text() for name in ("01_one", "03_three"))
    assert "paper profile, on amazon" in first and "measured" in first
    assert WIDE_PICTURE in text_of("kit/book/_images")
    assert "Not executed" in third and "measured" not in third

    Path("outputs/paper").rename("mine")
    assert "shows no results" in gfdnb("course", "--out", "kit").stdout
    assert "measured" not in text_of("kit/book")
    assert "results in mine" in gfdnb("course", "--out", "kit", "--run", "mine").stdout
    assert "has no record.json" in gfdnb("course", "--out", "kit", "--run", "docs").stderr


def test_a_rebuild_keeps_what_a_person_changed(project):
    gfdnb("course", "--out", "kit")
    edited = Path("kit/instructor/02_two.ipynb")
    edited.write_text("my notes")
    refused = gfdnb("course", "--out", "kit")
    assert refused.exit_code == 2 and "lost: instructor/02_two.ipynb." in refused.stderr
    assert gfdnb("course", "01", "--out", "kit").exit_code == 0
    assert edited.read_text() == "my notes"
    assert [path.name for path in Path("kit/student").glob("*.ipynb")] == ["01_one.ipynb"]
    assert gfdnb("course", "--out", "kit", "--overwrite").exit_code == 0
    assert "secret_one" in edited.read_text()


def open_page(browser, book, name, width=1300):
    page = browser.new_page(viewport={"width": width, "height": 740}, offline=True)
    page.goto((book / name).as_uri())
    return page


def faulty_pages(browser, book):
    """Those that overflow a phone, draw a formula wrongly, or ask for anything from elsewhere."""
    page, requests = open_page(browser, book, "index.html", width=360), []
    page.on("request", lambda request: requests.append(request.url))
    for path in sorted(book.rglob("*.html")):
        page.goto(path.as_uri())
        page.evaluate("window.MathJax?.startup.promise")
        undrawn = '[data-mjx-error], .math [fill="red"], .math:not(:has(svg))'
        is_wide = page.evaluate("document.documentElement.scrollWidth") > 360
        is_local = all(url.startswith((book.as_uri(), "data:")) for url in requests)
        if is_wide or page.locator(undrawn).count() or not is_local:
            yield path.name


def test_the_book_can_be_read_offline_and_runs_no_output(project, browser):
    gfdnb("course", "--out", "kit")
    book = Path("kit/book").absolute()
    assert list(faulty_pages(browser, book)) == []

    page = open_page(browser, book, "index.html")
    page.locator("article").get_by_role("link", name="01. Is it fraud?").click()
    page.wait_for_url("**/01_one.html")
    assert page.title().startswith("01. Is it fraud?")  # an output's script would have changed it
    assert page.get_by_text("<i>text</i>").is_visible()
    assert page.locator("article img").evaluate("image => image.naturalWidth") == 2000
    for link, arrival in [
        ("Next", "02_two.html"),
        ("Previous", "01_one.html"),
        ("terms", "docs/terms.html#alert-budget"),
        ("Lesson 01", "01_one.html"),
    ]:
        page.locator(".article-container, footer").get_by_role("link", name=link).first.click()
        page.wait_for_url(f"{book.as_uri()}/{arrival}")
        assert "#" not in arrival or page.locator(":target").inner_text().startswith("Alert budget")


@pytest.fixture(scope="module")
def real_book(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    result = gfdnb("course", "--out", folder)
    assert (result.exit_code, result.stderr) == (0, "")  # Sphinx warns of a link that leads nowhere
    return folder / "book"


def test_the_real_book_fits_a_phone_and_draws_its_formulas(real_book, browser):
    assert len(list(real_book.glob("[0-9]*.html"))) == len(sources.lesson_paths())
    assert list(faulty_pages(browser, real_book)) == []


@pytest.mark.parametrize("term", ["HALO", "Average precision"])
def test_a_term_is_explained_two_clicks_from_the_index(real_book, browser, term):
    page = open_page(browser, real_book, "index.html")
    page.get_by_role("link", name="the glossary").click()
    page.locator(f"#term-{term.replace(' ', '-')} + dd a").first.click()
    page.locator(":target strong").get_by_text(term, exact=True).wait_for()

    page.get_by_role("textbox", name="Search").fill(term)
    page.keyboard.press("Enter")
    page.locator("#search-results a[href*='glossary']").first.wait_for()


def test_a_figure_opens_at_full_size(real_book, browser):
    page = open_page(browser, real_book, "05_huge_ablations.html", width=360)
    page.locator("article img").first.click()
    page.wait_for_url("**/*.png")
