"""The typed classes against the schema, and as a type checker sees them."""

import os
import sys

USER_CODE = """
import isotop
snapshot = isotop.snapshot()
reveal_type(snapshot.processes.top("rss_bytes")[0].pid)
reveal_type(snapshot.processes[0].children()[0].cpu_percent)
reveal_type(next(isotop.life_events()).kind)
snapshot.processes[0].cpu_percnt
snapshot.proceses
"""


def test_the_row_classes_are_those_of_the_schema(run, source_root):
    folder = source_root / "bindings" / "python"
    is_current = (run(sys.executable, folder / "generate_rows.py").stdout
                  == (folder / "isotop" / "rows.py").read_text(encoding="utf-8"))
    assert is_current, (
        "isotop/rows.py is out of date. Regenerate it with:\n"
        f"ISOTOP_LIBRARY={os.environ['ISOTOP_LIBRARY']} {folder}/generate_rows.py --write")


def test_a_type_checker_knows_the_columns(run, source_root, tmp_path):
    environment = {**os.environ, "MYPYPATH": str(source_root / "bindings" / "python")}
    lines = run(sys.executable, "-m", "mypy", "--strict", "-c", USER_CODE, cwd=tmp_path,
                env=environment, status=1).stdout.splitlines()
    assert "int" in lines[0] and "None" not in lines[0]
    assert "float" in lines[1] and "None" in lines[1]
    assert "str" in lines[2]
    assert '"Process" has no attribute "cpu_percnt"' in lines[3]
    assert '"Snapshot" has no attribute "proceses"' in lines[4]
