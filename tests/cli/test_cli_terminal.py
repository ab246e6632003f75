"""Tables on a real terminal."""

import os
import re
import shlex

import pytest


@pytest.fixture
def terminal(run, program, tmp_path):
    """terminal(flags) starts the command in 80 by 12, and returns a function that runs tmux."""
    def tmux(*words):
        return run("tmux", "-f", "/dev/null", "-S", tmp_path / "socket", *words,
                   env={"PATH": os.environ["PATH"], "SHELL": "/bin/sh"}).stdout

    def terminal(flags):
        tmux("new-session", "-d", "-x", "80", "-y", "12",
             f"{shlex.quote(str(program))} {flags}; echo finished; cat")
        return tmux

    yield terminal
    tmux("kill-server")


@pytest.fixture
def screen_with(wait_until):
    def screen_with(tmux, pattern):
        return wait_until(lambda: re.search(pattern, text := tmux("capture-pane", "-p")) and text)
    return screen_with


def test_a_terminal_is_filled_and_not_overrun(terminal, screen_with):
    lines = screen_with(terminal("--demo"), "finished").splitlines()
    rows = [line for line in lines if re.match(r" *\d+ ", line)]
    assert lines[0].startswith("load ") and lines[1].endswith(" COMMAND")
    assert lines[10] == "finished" and f"rows not shown: {12 - len(rows)} " in lines[2 + len(rows)]


def test_following_redraws_in_place(terminal, screen_with):
    tmux = terminal("--demo --tables processes,system --count 20 --sample-ms 10")
    text = screen_with(tmux, "finished")
    assert re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ", text) and text.count("PID") == 1
    assert tmux("display-message", "-p", "#{history_size}") == "0\n"


def test_a_resize_redraws_without_waiting_for_a_sample(terminal, screen_with):
    tmux = terminal("--demo --follow --sample-ms 86400000")
    date = screen_with(tmux, "rows not shown").splitlines()[0]

    tmux("resize-window", "-x", "120", "-y", "30")
    text = screen_with(tmux, "kthreadd")
    assert text.startswith(date) and "not shown" not in text and text.count("PID") == 1

    tmux("resize-window", "-x", "44", "-y", "14")
    text = screen_with(tmux, rf"(?s)\A{re.escape(date)}\nload .*\n *3900 .*columns")
    assert text.count("PID") == 1 and "kthreadd" not in text
