"""What a user starts from: a copy of the sources, and none of the test run's environment."""

import os
import shutil

import pytest


@pytest.fixture(scope="session")
def environment():
    ours = ("ISOTOP_", "PYTHON", "PIP_", "LD_", "GIT_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    # Four of these tests compile the whole library, and none is about the optimiser.
    return {**kept, "CFLAGS": "-O0", "PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1"}


@pytest.fixture(scope="session")
def checkout(source_root, tmp_path_factory, run, environment):
    """A git repository that holds the working tree as it is, committed or not."""
    folder = tmp_path_factory.mktemp("checkout") / "libisotop"
    shutil.copytree(source_root, folder, symlinks=True, ignore=shutil.ignore_patterns(
        ".git", "build", "dist", "__pycache__", ".*_cache", ".mesonpy*"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init", "-q", env=environment)
    run(*git, "add", ".", env=environment)
    run(*git, "commit", "-q", "--no-gpg-sign", "-m", "The tree under test", env=environment)
    return folder
