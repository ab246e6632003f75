"""docs/migrating.md covers psutil and htop, and leads only to names that exist."""

import re

import psutil
import pytest

import isotop


@pytest.fixture(scope="module")
def page(source_root):
    return (source_root / "docs" / "migrating.md").read_text(encoding="utf-8")


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def rows_under(page, heading):
    """The rows of the table in a section, each as a dict by the table's headings."""
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    names, _, *rows = [[cell.strip() for cell in line.split("|")[1:-1]]
                       for line in section.splitlines() if line.startswith("|")]
    return [dict(zip(names, row)) for row in rows]


def find_column(name):
    table, _, column = name.rpartition(".")
    table = isotop.schema.tables.get(table or "processes")
    return table and table.columns.get(column)


@pytest.mark.parametrize("heading",
                         ["Values in psutil and libproc2", "htop's columns", "htop's meters"])
def test_each_name_exists_and_has_its_demand(page, heading):
    schema = isotop.schema
    on_demand = {name for name, source in schema.sources.items() if not source.on_by_default}
    for row in rows_under(page, heading):
        names = quoted(row["here"])
        assert names, row
        sources = set()
        for name in set(names) - set(schema.options):
            found = find_column(name) or schema.tables.get(name)
            assert found, f"{name} is neither a column nor a table"
            sources.add(found.source)
        assert set(quoted(row["demand"])) == sources & on_demand, row


def test_every_call_of_psutil_is_there(page):
    functions = {name for name in psutil.__all__
                 if name.islower() and callable(getattr(psutil, name))}
    methods = {f"p.{name}" for name in dir(psutil.Process) if not name.startswith("_")}
    deprecated = {"p.memory_info_ex"}
    named = {text.partition("(")[0] for text in quoted(page)}
    assert (functions | methods) - deprecated - named == set()


def test_htop_has_69_columns_and_45_meters(page):
    def listed(heading):
        return [name for row in rows_under(page, heading) for name in quoted(row["htop"])]

    columns = listed("htop's columns")
    left_out = re.findall(r"The meters? ((?:`\w+`(?:, | and )?)+)",
                          page.partition("## What has no counterpart")[2])
    meters = listed("htop's meters") + quoted(" ".join(left_out))
    assert len(columns) == len(set(columns)) == 69
    assert len(meters) == len(set(meters)) == 45
