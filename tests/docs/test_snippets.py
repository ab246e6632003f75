"""Every block of C, Python or shell in the manual is run, each by itself in an empty folder.

A shell block finds the page's last C program before it as monitor.c. Its lines that build, install
or need privilege are left out, as tests/install covers those, and what would run for ever is ended.
"""

import os
import pathlib
import re
import sys

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
PAGES = ["README.md", "docs/c.md", "docs/python.md", "docs/cli.md", "docs/adding-a-source.md",
         "docs/sources.md", "docs/recording.md", "docs/totals.md"]

BLOCK = re.compile(r"^```(c|python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SETUP_LINE = re.compile(r"(\./dev|sudo|git|meson|pip|python3 -m|systemctl) ")

ISOTOP_DUMP = """#!/bin/sh
case " $* " in
*" --count"*) ;;
*" --follow "* | *" --events "*) set -- "$@" --count 2 ;;
esac
exec "$ISOTOP_BUILD/cli/isotop-dump" "$@"
"""


def snippets():
    for page in PAGES:
        text, program = (ROOT / page).read_text(encoding="utf-8"), ""
        for match in BLOCK.finditer(text):
            language, code = match.groups()
            if language == "c":
                program = code
            if language == "sh":
                lines = code.replace("\\\n", "").splitlines()
                code = "\n".join(line for line in lines if not SETUP_LINE.match(line))
            if code.strip():
                line = text.count("\n", 0, match.start()) + 1
                yield pytest.param(language, code, program, id=f"{page}:{line}")


@pytest.fixture
def environment(build_root, tmp_path_factory):
    commands = tmp_path_factory.mktemp("bin")
    (commands / "isotop-dump").write_text(ISOTOP_DUMP)
    (commands / "isotop-dump").chmod(0o755)
    return {**os.environ, "PATH": f"{commands}:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": str(build_root / "meson-uninstalled"),
            "CPATH": str(ROOT / "include"), "LD_LIBRARY_PATH": str(build_root / "lib")}


@pytest.mark.parametrize("language, code, program", snippets())
def test_snippet(run, environment, tmp_path, language, code, program):
    (tmp_path / "monitor.c").write_text(program, encoding="utf-8")
    shell = ["bash", "-e", "-o", "pipefail", "-c"]
    command = {
        "c": [*shell, "cc -std=c11 -Wall -Wextra -Werror monitor.c -o monitor "
                      "$(pkg-config --cflags --libs isotop); ./monitor"],
        "python": [sys.executable, "-W", "error", "-c", code],
        "sh": [*shell, code],
    }[language]
    run(*command, cwd=tmp_path, env=environment, timeout=120)


def test_the_readme_shows_the_headings_that_its_commands_print(run, environment):
    def headings(output):
        return re.search(r"^ *[A-Z]+ .*", output, re.MULTILINE)[0].split()

    session = re.search(r"^```console\n(.*?)^```$", (ROOT / "README.md").read_text(),
                        re.MULTILINE | re.DOTALL)[1]
    answers = re.findall(r"^\$ (.*)\n((?:.+\n)+)", session, re.MULTILINE)
    assert len(answers) == session.count("$ ") > 0
    for command, shown in answers:
        assert headings(run("sh", "-c", command, env=environment).stdout) == headings(shown)
