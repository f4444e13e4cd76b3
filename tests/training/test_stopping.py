"""Signals to a whole job, as Slurm and a terminal send them, while it has worker processes."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups")


def wait_for(condition):
    end = time.monotonic() + 240
    while not (result := condition()):
        assert time.monotonic() < end
        time.sleep(0.005)
    return result


def workers_of(job):
    assert job.poll() is None, job.communicate()
    children = psutil.Process(job.pid).children()
    with contextlib.suppress(psutil.NoSuchProcess):
        return [child for child in children if "--multiprocessing-fork" in child.cmdline()]
    return []


def steps_saved(folder):
    names = (path.name for path in folder.glob("run/whole/checkpoints/*"))
    return [int(name) for name in names if name.isdigit()]


@pytest.fixture
def job(tiny, repository, tmp_path):
    experiment = tiny("baseline", train__workers=2, train__steps=10**6, train__validate_every=9)
    (tmp_path / "config.py").write_text(
        # Where the tests are a shell's background job, their children ignore Ctrl-C.
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from leafjax.training.experiment import Experiment\n"
        f"get_config = lambda _: Experiment.model_validate_json({experiment.model_dump_json()!r})"
    )
    with subprocess.Popen(
        [sys.executable, repository / "train.py", "--config=config.py", "--workdir=run"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        yield process
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def last_words(job):
    """Workers share the job's stderr, so it does not end while one of them is left."""
    log = job.communicate(timeout=120)[1]
    assert "Traceback" not in log
    return log


@pytest.mark.parametrize("moment", ["starting", "training"])
def test_sigterm_to_the_whole_job_saves_a_checkpoint(job, tmp_path, moment):
    wait_for(lambda: workers_of(job) if moment == "starting" else steps_saved(tmp_path))
    os.killpg(job.pid, signal.SIGTERM)
    log = last_words(job)
    (step,) = steps_saved(tmp_path)
    assert job.returncode == 143
    assert f"Saved step {step};" in log
    assert "leaked" not in log


def test_ctrl_c_while_the_workers_start_ends_with_a_message(job):
    wait_for(lambda: workers_of(job))
    os.killpg(job.pid, signal.SIGINT)
    assert last_words(job).endswith("Interrupted. Run the same command again to finish.\n")
    assert job.returncode == 130


def test_the_workers_end_with_a_killed_trainer(job, tmp_path):
    wait_for(lambda: steps_saved(tmp_path))
    assert len(workers_of(job)) == 2
    job.kill()
    job.communicate(timeout=60)
