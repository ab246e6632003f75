"""The first recording of format 1 must open for ever. Never write format-1/ or its JSON anew.

They are `isotop-dump --demo --count 3` with `--record` and with `--json`, as the demo was then.
"""

import json
import pathlib

import isotop

HERE = pathlib.Path(__file__).parent
EXPECTED = list(map(json.loads, (HERE / "format-1.jsonl").read_text().splitlines()))


def assert_holds(found, expected):
    """A later writer of JSON may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        assert len(found) == len(expected)
        for pair in zip(found, expected):
            assert_holds(*pair)
    else:
        assert found == expected


def test_it_has_what_was_recorded():
    assert_holds([found.to_dict() for found in isotop.Recording(HERE / "format-1")], EXPECTED)


def test_tables_and_columns_that_came_later_are_off():
    last, expected = isotop.Recording(HERE / "format-1").last(), EXPECTED[-1]
    assert last.tables == [name for name in isotop.schema.tables if name in expected]
    for name in last.tables:
        table = isotop.schema.tables[name]
        recorded = expected[name] if table.single else expected[name][0]
        row = last.table(name)[0]
        assert {column for column in table.columns if row.state_of(column) != "off"} == (
            set(recorded) & set(table.columns)), name
