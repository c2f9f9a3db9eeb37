"""The manual agrees with the repository."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_claims_table_is_that_of_the_reference_run():
    generated = runpy.run_path(str(ROOT / "docs" / "claims.py"))["page"]()
    assert (ROOT / "docs" / "claims.md").read_text(encoding="utf-8") == generated
