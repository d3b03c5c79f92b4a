"""The file survives kills, rivals and full disks, and bad files are refused untouched."""

import multiprocessing
import os
import shutil
import signal
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from scripted import Meter, Scripted, assert_same_pulls, finish, scripted, value_of

import bandit_functionals as bf
from bandit_functionals.running.store import Mark, Store

resource = pytest.importorskip("resource", reason="these tests fork and set limits")
fork = multiprocessing.get_context("fork")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.db"


def create(path, budget=10**6):
    return bf.Study.create(path, bf.Mean(), budget=budget, method=Scripted, rng=0)


def reopen(path):
    return bf.Study.open(path, method=Scripted)


def started(function, *arguments):
    child = fork.Process(target=function, args=arguments)
    child.start()
    return child


def succeeds(child):
    child.join()
    return child.exitcode == 0


def tells_in(path):
    """The numbers of the pulls in each `told` entry of the log."""
    store = Store(path)
    with store.transaction():
        return [tuple(info["tickets"]) for kind, info in store.entries(Mark()) if kind == "told"]


def files(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


def test_200_kills_lose_no_acknowledged_tell(tmp_path):
    def writer(study, pipe):
        while True:
            for part in study.ask()["ticket"].to_numpy().reshape(-1, 10):
                study.tell(part, value_of(part))
                pipe.send(tuple(part - first))

    mid_write = total = 0
    for kill, delay in enumerate(np.random.default_rng(0).uniform(0, 0.02, 200)):
        if kill % 20 == 0:
            study, acknowledged = create(tmp_path / f"{kill}.db"), []
            first = study.ask()["ticket"][0]
        ours, theirs = fork.Pipe(duplex=False)
        child = started(writer, study, theirs)
        assert ours.poll(60)  # the delay counts from the first tell, however slow the machine
        time.sleep(delay)
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        while ours.poll():
            acknowledged.append(ours.recv())
            total += 1
        mid_write += Path(f"{study.path}-journal").exists()

        study = reopen(study.path)
        tells, seen = tells_in(study.path), study.observations()
        assert set(acknowledged) <= set(tells)
        told = (seen["ticket"] - first).tolist()
        assert np.ravel(tells).tolist() == told == list(range(10 * len(tells)))
        np.testing.assert_array_equal(seen["value"], value_of(seen["ticket"]))
        if kill % 20 == 19 and len(tells) > 2:
            calm = create(tmp_path / f"calm {kill}.db")
            for part in tells:
                calm.ask()
                calm.tell(part, value_of(part))
            assert study.result() == calm.result()
    assert total > 0 and mid_write > 0


def test_a_kill_during_creation_leaves_a_study_or_room_for_one(path):
    def creator():
        begun.set()
        create(path)

    for delay in np.linspace(0, 0.008, 25):
        path.unlink(missing_ok=True)
        begun = fork.Event()
        child = started(creator)
        begun.wait()
        time.sleep(delay)
        child.kill()
        child.join()
        try:
            study = create(path)
        except FileExistsError:
            study = reopen(path)
        assert len(study.ask()) == 20


def test_two_processes_telling_at_once_lose_nothing(path, tmp_path):
    def teller(side):
        study = reopen(path)
        start.wait()
        while len(batch := study.ask()):
            part = batch["ticket"].to_numpy()[::side][:3]
            new[side] += study.tell(part, value_of(part))

    create(path, budget=620)
    start, new = fork.Barrier(2), fork.Array("q", 3)
    assert all([succeeds(child) for child in [started(teller, 1), started(teller, -1)]])
    assert new[1] + new[-1] == 620
    assert sorted(np.concatenate(tells_in(path))) == list(range(620))
    assert_same_pulls(reopen(path).result(), finish(create(tmp_path / "alone.db", budget=620)))


def limit_files_to(size):
    """From here on the disk is full for this process; -1 frees it."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


@pytest.mark.parametrize("room", [0, 5000, 100_000])
def test_a_full_disk_is_a_clear_error_and_the_study_stays_usable(path, room):
    def child():
        limit_files_to(room)
        with pytest.raises(OSError, match=r"could not write .*nothing was changed.*free space"):
            study.tell(tickets[10:], value_of(tickets[10:]))
        limit_files_to(-1)
        assert len(study.ask()) == 19_990
        assert study.tell(tickets, value_of(tickets)) == 19_990

    study = bf.Study.create(path, bf.Mean(), budget=20_000)
    tickets = study.ask()["ticket"].to_numpy()
    study.tell(tickets[:10], value_of(tickets[:10]))
    assert succeeds(started(child))
    assert study.result().value == pytest.approx(value_of(tickets).mean())


def test_a_full_disk_stops_a_checkpointed_run_and_loses_no_pull(path):
    def child():
        pull = Meter()
        limit_files_to(40_000)
        with pytest.raises(OSError, match="could not write") as caught:
            scripted(pull, budget=2000, checkpoint=path)
        assert 0 < caught.value.result.pulls == pull.paid < 2000
        limit_files_to(-1)
        scripted(pull, budget=2000, checkpoint=path, resume=caught.value.result)
        assert pull.paid == 2000

    assert succeeds(started(child))
    assert reopen(path).result().pulls == 2000


def test_a_read_only_study_can_be_read_and_refuses_writes_clearly():
    def child():
        if os.getuid() == 0:
            os.seteuid(65534)  # root ignores permissions
        assert len(study.ask()) == 19
        assert reopen(study.path).result().pulls == 1
        with pytest.raises(OSError, match=r"could not write .*permissions"):
            study.tell(1, 1.0)
        os.seteuid(os.getuid())
        study.path.chmod(0o644)
        assert study.tell(1, 1.0) == 1

    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        study = create(Path(folder, "run.db"))
        study.ask()
        study.tell(0, 1.0)
        study.path.chmod(0o444)
        assert succeeds(started(child))
        assert study.result().pulls == 2


def sql(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        for statement in statements:
            db.execute(statement)


def foreign(path):
    path.unlink()
    sql(path, "CREATE TABLE log (x)", "PRAGMA user_version = 1")


def foreign_with_journal(path):
    other = path.with_name("other")
    with closing(sqlite3.connect(other, isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE notes (x)")
        shutil.copy(other, path)
        shutil.copy(f"{other}-wal", f"{path}-wal")


def change_a_value(path):
    data = path.read_bytes()
    assert value_of(7).tobytes() in data
    path.write_bytes(data.replace(value_of(7).tobytes(), value_of(8).tobytes()))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: sql(path, "PRAGMA user_version = 99"), "format 99.*upgrade"),
        (lambda path: path.write_text("ticket,value\n" * 100), "not a study file"),
        (foreign, "database of another program"),
        (foreign_with_journal, "database of another program"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
        (change_a_value, "damaged .entry 5 fails its checksum"),
        (lambda path: sql(path, "DELETE FROM log WHERE id = 4"), "damaged"),
        (lambda path: sql(path, "DELETE FROM log"), "damaged"),
        (lambda path: sql(path, "UPDATE state SET data = zeroblob(80)"), "damaged"),
        (lambda path: sql(path, "DROP TABLE state"), "damaged"),
    ],
)
def test_a_newer_corrupt_or_foreign_file_is_refused_and_untouched(path, spoil, message):
    finish(create(path, budget=200))
    spoil(path)
    before = files(path.parent)
    with pytest.raises(ValueError, match=message):
        reopen(path)
    with pytest.raises(ValueError, match=message):
        scripted(Meter(fails_at=1, fault=AssertionError()), checkpoint=path)
    with pytest.raises(FileExistsError):
        create(path)
    assert files(path.parent) == before


def test_no_changed_byte_changes_the_result_silently(path):
    result = finish(create(path, budget=200))
    sound, rng, refused = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0), 0
    for place in [*range(100), *rng.choice(np.flatnonzero(sound), 300)]:
        spoilt = sound.copy()
        spoilt[place] ^= 1 << rng.integers(8)
        path.write_bytes(spoilt)
        try:
            assert reopen(path).result() == result
        except ValueError as error:
            assert "run.db" in str(error)
            refused += 1
    assert refused > 100


def test_missing_and_empty_files(path):
    with pytest.raises(FileNotFoundError, match="no study at"):
        reopen(path)
    with pytest.raises(FileNotFoundError, match="no folder for"):
        create(path / "inside.db")
    with pytest.raises(IsADirectoryError):
        reopen(path.parent)
    assert not path.exists()
    path.touch()
    with pytest.raises(ValueError, match="is empty"):
        reopen(path)
    assert len(create(path).ask()) == 20


def test_any_file_name_works_and_the_file_alone_is_the_study(tmp_path):
    study = create(tmp_path / "Zoë's 100% run?mode=ro#1.db")
    study.tell(0, 1.0)
    (name,) = files(tmp_path)
    assert reopen(shutil.copy(tmp_path / name, tmp_path / "copy")).result() == study.result()


def test_an_open_study_follows_a_file_restored_from_a_copy(path):
    study = create(path)
    copy = path.read_bytes()
    study.tell([0, 1], [1.0, 2.0])
    assert len(study.ask()) == 18
    path.write_bytes(copy)
    reopen(path).tell(0, 5.0)
    assert study.observations()["value"].tolist() == [5]
