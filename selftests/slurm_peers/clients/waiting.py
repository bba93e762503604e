# SPDX-License-Identifier: GPL-2.0-or-later
import subprocess
import time


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def state(job_id):
    command = ["sacct", "-nPX", "-o", "state", "-j", str(job_id)]
    return subprocess.check_output(command, text=True).split()[0]
