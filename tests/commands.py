"""Running the command line as a user does."""

import os
import subprocess
import sys
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "saliflow"]
# So that `-m probes:Name` works, also on workers.
ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
}


def saliflow_command(*arguments, status=0, prefix=(), env=None, **options):
    done = subprocess.run(
        [*prefix, *COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=ENVIRONMENT | (env or {}),
        **options,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def start_saliflow(*arguments, prefix=(), env=None, **options):
    return subprocess.Popen(
        [*prefix, *COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=ENVIRONMENT | (env or {}),
        **options,
    )


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
