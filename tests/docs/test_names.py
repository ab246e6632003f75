"""The pages name only functions, tables, columns, sources and options that exist."""

import re

import pytest

import isotop


@pytest.fixture(scope="module")
def c_names(source_root):
    headers = (source_root / "include" / "isotop").glob("*.h")
    return {name for header in headers for name in re.findall(r"\w+", header.read_text())}


@pytest.mark.parametrize("page", ["c.md", "python.md", "migrating.md"])
def test_c_names_are_in_the_headers(source_root, c_names, page):
    text = (source_root / "docs" / page).read_text(encoding="utf-8")
    used = set(re.findall(r"\b(?:isotop|ISOTOP)_\w*[^\W_]\b", text))
    assert used - c_names <= {"ISOTOP_LIBRARY"}


def test_the_migration_tables_lead_to_real_columns(source_root):
    schema = isotop.schema
    known = {*schema.tables, *schema.sources, *schema.options}
    for table in schema.tables.values():
        known |= {*table.columns, *(f"{table.name}.{column}" for column in table.columns)}
    text = (source_root / "docs" / "migrating.md").read_text(encoding="utf-8")
    section = text.partition("## Values")[2].partition("\n## ")[0]
    ours = [line.split("|")[3] for line in section.splitlines() if line.startswith("|")]
    used = set(re.findall(r"`([^`]+)`", " ".join(ours)))
    assert len(used) > 50 and used - known == set()


def test_the_page_on_sources_has_each_with_its_real_defaults(source_root):
    text = (source_root / "docs" / "sources.md").read_text(encoding="utf-8")
    sections = set(re.findall(r"^## (\w+)$", text, re.MULTILINE))
    assert sections == set(isotop.schema.sources) - {"life_events", "journal", "totals"}
    defaults = re.findall(r"`(\w+\.\w+)`\s+\(([\d,]+)\)", text)
    assert len(defaults) > 10
    for key, shown in defaults:
        assert str(isotop.schema.options[key].default) == shown.replace(",", ""), key
