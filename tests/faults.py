"""Running a command in a process that dies, or in several under torchrun."""

import itertools
import multiprocessing
import os
import signal
import socket
import subprocess
import sys

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["stylecli.stages.painting", "stylecli.stages.reconstruction"])


def _doomed(folder, words, lives, steps):
    from stylecli.cli.app import app
    from stylecli.stages import painting
    from stylecli.style.refinement import SCHEDULES, Level

    def listen(event, arguments):
        if event in ("os.rename", "tempfile.mkdtemp", "shutil.rmtree"):
            steps.value = step = next(count)
            if step == lives:
                os.kill(os.getpid(), signal.SIGKILL)

    os.chdir(folder)
    SCHEDULES["standard"], painting._STEPS_A_SAVE = (Level(128 * 80, 3, (0.8, 0.6)),), 2
    count = itertools.count(1)
    sys.addaudithook(listen)
    app([str(word) for word in (*words, "--quiet")])


def run_until_killed(folder, words, lives=None):
    """Killed at its `lives`-th change to the disk. Returns its status, and how many it made."""
    steps = _context.Value("i", 0, lock=False)
    process = _context.Process(target=_doomed, args=(folder, words, lives, steps))
    process.start()
    process.join()
    return process.exitcode, steps.value


def torchrun(*words):
    """Two CPU processes on loopback."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} -m stylecli"
    command = [sys.executable, "-m", "torch.distributed.run", *launch.split(), *map(str, words)]
    job = subprocess.run([*command, "--device", "cpu"], capture_output=True, text=True, timeout=600)
    assert job.returncode == 0, job.stderr
    return job.stdout
