import os
import signal
import subprocess
import sys

import pytest

from monitor.base.processes import in_order
from store.errors import AirtallyError

_STUCK = """
import signal, time
from monitor.base.processes import in_order
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    for _ in in_order(time.sleep, [0, 1000, 1000], 2):
        print(flush=True)
except KeyboardInterrupt:
    pass
"""


def test_results_keep_the_order_of_their_jobs():
    assert list(in_order(abs, range(0, -200, -1), 2)) == list(range(200))


def test_a_worker_that_dies_is_an_error_for_the_user():
    with pytest.raises(AirtallyError, match="worker process was killed"):
        list(in_order(os._exit, [1], 2))


@pytest.mark.parametrize("ctrl_c", [True, False])
def test_busy_workers_end_with_their_parent(ctrl_c):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _STUCK], start_new_session=True, **pipes) as parent:
        parent.stdout.readline()
        if ctrl_c:
            os.killpg(parent.pid, signal.SIGINT)
        else:
            parent.kill()
        _, errors = parent.communicate(timeout=60)  # The pipes close only when every worker has ended too.
    assert b"Traceback" not in errors
