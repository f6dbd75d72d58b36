"""The generated pages are up to date, and the links between pages lead somewhere."""

import ast
import re
from importlib import import_module
from inspect import getdoc, isfunction
from pathlib import Path

import pytest

import purecart as pc
from docs import reference
from docs.studies.render import FOLDER, STUDIES, render

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def read(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", read(page))


def links(page):
    """The file and the anchor of each relative link."""
    for link in re.findall(r"\]\(([^)\s:]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    slugs = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return slugs | set(re.findall(r'<a id="(.*?)">', read(page)))


@pytest.mark.filterwarnings("ignore:Glyph .* missing")  # a machine may have no Chinese font
@pytest.mark.parametrize("study", STUDIES)
def test_a_study_finds_what_its_page_shows(study, tmp_path):
    render(study, tmp_path)
    assert read(tmp_path / f"{study}.md") == read(FOLDER / f"{study}.md"), "run docs/studies/render.py"


def test_the_api_reference_is_up_to_date():
    page = ROOT / "docs" / "api.md"
    assert reference.page().splitlines() == read(page).splitlines(), "run docs/reference.py"
    assert "\n\nAn impurity: a function of one node's statistics.\n\n" in read(page)  # an alias's docstring


def test_the_api_reference_places_every_public_name_once():
    public = list(pc.__all__)
    for package in ("learn", "plot", "sklearn", "testing"):
        public += [f"{package}.{name}" for name in import_module(f"purecart.{package}").__all__]
    defined = reference.public(reference.statements("purecart.testing.strategies"))
    public += [f"testing.strategies.{name}" for name, node in defined.items() if reference.prose(node)]
    assert sorted(re.findall(r'<a id="purecart\.(.*?)">', reference.page())) == sorted(public)


def test_the_api_reference_shows_the_function_that_each_name_stands_for():
    for name in pc.__all__:
        if isfunction(function := getattr(pc, name)):
            assert ast.get_docstring(reference.definition("purecart", name)) == getdoc(function), name


def test_a_colon_within_an_arguments_text_starts_no_new_item():
    (node,) = ast.parse('def f():\n """F.\n\n Args:\n     a: One\n         and two: three.\n """').body
    assert reference.prose(node) == "F.\n\nArgs:\n- `a`: One\n  and two: three."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_relative_links_resolve(page):
    found = list(links(page))
    assert [path for path, _ in found if not path.exists()] == []
    known = {path: anchors(path) for path in {path for path, anchor in found if anchor}}
    assert [(path.name, anchor) for path, anchor in found if anchor and anchor not in known[path]] == []


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} - listed == set()
