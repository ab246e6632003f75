"""tools/layers.py, on small trees that break each of its rules."""

import json
import sys

import pytest


@pytest.fixture
def check(source_root, tmp_path, run):
    """check(file, text, flags, status): the complaints about a tree with that file in it."""
    def check(file, text, flags="-iquote ../lib", status=1):
        headers = {f"lib/{name}/a.h": "" for name in ("bpf", "frame", "scan", "streams", "util")}
        commands = [{"directory": str(tmp_path / "build"), "command": f"cc {flags} -c a.c"}]
        files = {**headers, file: text, "build/compile_commands.json": json.dumps(commands)}
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        return run(sys.executable, source_root / "tools/layers.py", "build", cwd=tmp_path,
                   status=status).stderr
    return check


def test_own_and_lower_layers_pass(check):
    text = '#include "a.h"\n#include "scan/a.h"\n#include "util/a.h"\n#include <bpf/libbpf.h>\n'
    assert check("lib/scan/b.c", text, "-iquote ../lib -I/usr/include", status=0) == ""


@pytest.mark.parametrize("file, header", [
    ("lib/util/b.h", "scan/a.h"),
    ("lib/bpf/programs/b.c", "scan/a.h"),
    ("lib/frame/b.c", "streams/a.h"),
    ("lib/sources/gpu/b.c", "frame/a.h"),
    ("lib/util/b.c", "../scan/a.h"),
])
def test_higher_layers_and_peers_are_refused(check, file, header):
    complaint = check(file, f'\n#include "{header}"\n')
    assert complaint.startswith(f"{file}:2: ") and header in complaint


def test_a_new_folder_needs_a_layer(check):
    assert "misc/ has no place" in check("lib/misc/b.c", "")


@pytest.mark.parametrize("file, flags, name", [
    ("lib/util/b.c", "-I../lib", "<bpf/a.h>"),
    ("lib/os/sys/procfs.h", "-isystem ../lib/os", "<sys/procfs.h>"),
    ("include/linux/types.h", "-I ../include", "<linux/types.h>"),
])
def test_no_header_may_hide_one_of_the_system(check, file, flags, name):
    assert name in check(file, "", flags)
