import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import CancelledError

import pytest
from threadpoolctl import threadpool_info

from loadprism import InputError
from loadprism.pipeline.executor import Failure, Workers, map_sites, open_executor, successes


def load(name):
    if name == "unreadable":
        raise InputError("power.csv, row 3: not a number")
    return int(name)


def test_an_error_in_loading_or_working_fails_only_that_site():
    failures, ticks = {}, []
    names = ["1", "unreadable", "0", "4"]
    outcomes = map_sites(Workers(), lambda x: 1 / x, load, names, lambda *tick: ticks.append(tick))
    assert list(successes(outcomes, failures)) == [1.0, 0.25]
    assert failures == {
        "unreadable": "power.csv, row 3: not a number",
        "0": "Unexpected ZeroDivisionError: division by zero",
    }
    assert ticks == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_it_is_bad_input_if_no_site_succeeds():
    with pytest.raises(InputError, match=r"^power\.csv, row 3"):
        list(successes(map_sites(Workers(), abs, load, ["unreadable"]), {}))


def test_a_small_job_starts_no_process():
    with open_executor(work_s=2.0) as executor:
        assert executor.submit(os.getpid).result() == os.getpid()


def test_workers_keep_order_and_few_sites_in_memory_and_outlive_a_site_that_kills_them():
    def work(number):
        import numpy  # noqa: F401  (loads BLAS)

        if number == 5:
            os.kill(os.getpid(), signal.SIGKILL)
        return number, {pool["num_threads"] for pool in threadpool_info()}

    loaded = set()
    names = [str(i) for i in range(20)]
    with open_executor(workers=2) as executor:
        outcomes = map_sites(executor, work, lambda name: loaded.add(name) or int(name), names)
        for i, (name, outcome) in enumerate(outcomes):
            assert name == names[i]
            assert len(loaded) <= i + 6
            assert isinstance(outcome, Failure) if i == 5 else outcome == (i, {1})


def test_workers_do_not_rerun_a_script_that_has_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from loadprism.pipeline.executor import open_executor\n"
        "print('start')\n"
        "with open_executor(workers=2) as executor:\n"
        "    print(*executor.map(abs, [-1, -2]))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("start\n1 2\n", "")


def test_a_scheduler_that_does_not_answer_is_a_plain_error(monkeypatch):
    monkeypatch.setattr("loadprism.pipeline.executor._CONNECT_S", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler"), open_executor(None, address):
            pytest.fail("it connected")


def test_workers_end_when_their_parent_is_killed():
    script = (
        "import os, signal\n"
        "from loadprism.pipeline.executor import open_executor\n"
        "with open_executor(workers=2) as executor:\n"
        "    executor.submit(abs, 1).result()\n"
        "    os.kill(os.getpid(), signal.SIGKILL)\n"
    )
    # The pipes close, and `run` returns, only once no worker holds them.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.returncode == -signal.SIGKILL


def test_a_cancelled_task_ends_the_run_instead_of_failing_its_site():
    def cancelled(_):
        raise CancelledError

    with pytest.raises(InputError, match="cluster stopped"):
        list(map_sites(Workers(), cancelled, load, ["1", "2"]))
