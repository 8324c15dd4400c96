import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from loadprism import InputError
from loadprism.io.atomic import atomic_file, atomic_folder, check_writable


def contents(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def write(folder, files, then=None, **options):
    with atomic_folder(folder, **options) as stage:
        for name, text in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)
        if then:
            raise then


def test_outputs_replace_their_namesakes_and_superseded_pages_and_nothing_else(tmp_path):
    theirs = {"notes.txt": "mine", "pages/notes.html": "mine"}
    write(tmp_path, theirs | {"cards.csv": "old", "pages/a.page": "old", "pages/b.page": "old"})
    ours = {"cards.csv": "new", "pages/b.page": "new"}
    write(tmp_path, ours, supersedes=["pages/*.page"])
    assert contents(tmp_path) == theirs | ours


def test_a_full_disk_is_a_plain_error_and_leaves_the_earlier_output(tmp_path):
    write(tmp_path, {"cards.csv": "old"})
    with pytest.raises(InputError, match="No space left"):
        write(tmp_path, {"cards.csv": "new"}, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
    assert contents(tmp_path) == {"cards.csv": "old"}


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "a" / "b", {"cards.csv": "new"}, KeyboardInterrupt)
    assert not any(tmp_path.iterdir())


def test_nothing_moves_if_one_output_cannot(tmp_path):
    write(tmp_path, {"a.csv": "old", "b.csv/kept": "mine"})
    with pytest.raises(InputError, match="not a file"):
        write(tmp_path, {"a.csv": "new", "b.csv": "new"})
    assert contents(tmp_path) == {"a.csv": "old", "b.csv/kept": "mine"}


@pytest.mark.parametrize("place", ["file", "file/below"])
def test_an_unwritable_place_is_refused_before_the_work(tmp_path, place):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="Cannot write to"), atomic_folder(tmp_path / place):
        pytest.fail("the work began")


def test_a_replaced_file_stays_private(tmp_path):
    path = tmp_path / "[a].csv"
    path.touch(0o600)
    with atomic_file(path) as partial:
        partial.write_text("new")
        assert path.read_text() == ""
    assert contents(tmp_path) == {"[a].csv": "new"}
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_second_writer_leaves_the_first_ones_work_alone(tmp_path):
    path = tmp_path / "f.csv"
    with atomic_file(path) as first:
        first.write_text("first")
        with atomic_file(path) as second:
            second.write_text("second")
        assert path.read_text() == "second"
    assert contents(tmp_path) == {"f.csv": "first"}


def test_work_that_was_deleted_is_an_error_and_not_a_success(tmp_path):
    with pytest.raises(InputError, match="Cannot write"), atomic_folder(tmp_path) as stage:
        stage.rmdir()


def test_what_a_killed_writer_left_is_cleared(tmp_path):
    (tmp_path / ".loadprism-partial-0").mkdir()
    (tmp_path / ".loadprism-partial-0" / "cards.csv").write_text("half")
    write(tmp_path, {"cards.csv": "new"})
    assert contents(tmp_path) == {"cards.csv": "new"}


def test_writers_that_make_and_remove_one_new_folder_do_not_stop_each_other(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        for turn in range(60):
            list(pool.map(check_writable, [tmp_path / str(turn) / "out"] * 8))
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
