import asyncio
import itertools
import multiprocessing
import os
from contextlib import aclosing, closing
from functools import partial
from pathlib import Path

import pytest

from monitor.base.jobs import Jobs
from monitor.base.processes import ProcessKilledError


async def test_a_process_is_kept_for_the_next_job_and_replaced_when_it_dies(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"].partition(os.pathsep)[2])  # Undoes `equal_priorities`.
    with closing(Jobs()) as jobs:
        first = await jobs.run(os.getpid)
        with pytest.raises(FileNotFoundError):
            await jobs.run(Path("no such file").read_bytes)
        assert await jobs.run(os.getpid) == first != os.getpid()
        assert await jobs.run(partial(os.nice, 0)) > os.nice(0)
        with pytest.raises(ProcessKilledError):
            await jobs.run(partial(os._exit, 1))
        assert await jobs.run(os.getpid) != first


async def test_a_job_that_is_given_up_ends_with_its_process():
    with closing(Jobs()) as jobs:
        pid = await jobs.run(os.getpid)
        (process,) = (child for child in multiprocessing.active_children() if child.pid == pid)
        async with aclosing(jobs.stream(itertools.count)) as pieces:
            assert [await anext(pieces), await anext(pieces)] == [0, 1]
        await asyncio.to_thread(process.join, 60)
        assert not process.is_alive()
