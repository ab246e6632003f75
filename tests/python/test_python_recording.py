"""Recorder and Recording."""

import datetime
import errno
import os
import shutil

import pytest

import isotop

START = isotop.demo().time_unix


@pytest.fixture
def recording(tmp_path):
    with isotop.Recorder(tmp_path) as recorder:
        for step in range(4):
            recorder.add(isotop.demo(step))
    return isotop.Recording(tmp_path)


def test_snapshots_come_back_as_ordinary_ones(recording):
    assert [found.to_dict() for found in recording] == [isotop.demo(i).to_dict() for i in range(4)]
    last = recording.last()
    assert last.processes.where(name="nginx")[0].command == (
        isotop.demo(3).processes.where(name="nginx")[0].command)
    assert last.group_by("user") == isotop.demo(3).group_by("user")
    info = recording.info()
    assert (info.snapshots, info.first_unix, info.gaps) == (4, START, [])
    assert info.tables == last.tables


def test_a_time_is_a_number_a_text_or_a_datetime(recording):
    moment = datetime.datetime.fromtimestamp(START + 2, datetime.timezone.utc)
    for time in (START + 2.5, moment, moment.isoformat()):
        assert recording.at(time).time_unix == START + 2
    assert len(list(recording.snapshots(since=moment))) == 2
    for time in ("noon", datetime.timedelta(minutes=5), float("nan")):
        with pytest.raises(isotop.TimeError, match="the recording spans"):
            recording.at(time)


def test_damage_gives_a_warning(recording, tmp_path):
    segment = tmp_path / "0000000001.isotop"
    segment.write_bytes(segment.read_bytes()[:-50])
    with pytest.warns(isotop.LossWarning, match="0000000001.isotop is cut short"):
        assert len(list(recording)) == 3


def test_errors_name_their_cause(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        isotop.Recording(tmp_path / "absent")
    with pytest.raises(isotop.OptionError, match="'soon' is not a time"):
        isotop.Recorder(tmp_path, keep="soon")
    with isotop.Recorder(tmp_path) as recorder:
        with pytest.raises(OSError, match="another recorder") as refusal:
            isotop.Recorder(tmp_path)
        recorder.add(isotop.snapshot(without="all", interval=0))
    assert refusal.value.errno == errno.EBUSY
    with pytest.raises(OSError, match="not open"):
        recorder.add(isotop.demo())
    with pytest.raises(isotop.AbsentSourceError, match="no table 'threads'"):
        isotop.Recording(tmp_path).table("threads")


def test_a_stream_that_nobody_takes_is_released(recording):
    before = len(os.listdir("/proc/self/fd"))
    capsule = recording.table("processes").__arrow_c_stream__()
    assert "arrow_array_stream" in repr(capsule) and len(os.listdir("/proc/self/fd")) == before + 1
    del capsule
    assert len(os.listdir("/proc/self/fd")) == before


def test_a_table_that_the_library_does_not_know_has_attributes(source_root, tmp_path):
    """This segment was written from docs/recording.md, and not by the recorder."""
    shutil.copy(source_root / "tests/fuzz/inputs/recording/seed-segment",
                tmp_path / "0000000001.isotop")
    recording = isotop.Recording(tmp_path)
    assert [(row.pid, row.x_word) for row in recording.last().x_words] == [(1, "two")]


def test_a_recorded_table_is_named_once(tmp_path):
    with isotop.Recorder(tmp_path) as recorder:
        recorder.add(isotop.demo())
    assert repr(recorder) == f"<isotop.Recorder '{tmp_path}'>"
    with pytest.raises(TypeError, match="first argument"):
        isotop.Recording(tmp_path).table("processes", tables="sockets")
