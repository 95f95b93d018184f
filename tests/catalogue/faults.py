"""Carries out each operation on many copies of a catalogue, with a fault at another point of each.

Its one argument is a folder with a catalogue in `before` and recordings in `new`. It writes `OPERATION/after` with no
fault, and `OPERATION/FAULT/N`.
"""

import itertools
import os
import resource
import shutil
import signal
import sys
from pathlib import Path

from monitor.catalogue import Catalogue, Source
from store.errors import AirtallyError

OPERATIONS = ("add", "remove", "reindex")
FAULTS = ("kill", "fill")
_EFFECTS = {"fsync", "rename", "unlink", "delete", "put"}
_FAILED = 3


def operate(operation, data, folder):
    catalogue = Catalogue(data, ["ceps"])
    if operation == "add":  # It replaces one reference, adds another, and merges.
        sources = [Source(path, path.name, path.stem) for path in sorted((folder / "new").iterdir())]
        list(catalogue.add(sources, replace=True))
    elif operation == "remove":  # It merges too.
        catalogue.remove(["a", "b"])
    else:
        catalogue.reindex()


def _kill_at(step):
    effects = itertools.count()

    def watch(_frame, event, function):
        if event == "c_call" and function.__name__ in _EFFECTS and next(effects) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)


def _fill_at(step):
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096 << step, resource.RLIM_INFINITY))


def _try_until_done(fault, operation, folder):
    for step in itertools.count():
        data = shutil.copytree(folder / "before", folder / operation / fault / str(step))
        if not os.fork():
            {"kill": _kill_at, "fill": _fill_at}[fault](step)
            try:
                operate(operation, data, folder)
            except AirtallyError:
                os._exit(_FAILED)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status == 0:
            return
        assert status == {"kill": -signal.SIGKILL, "fill": _FAILED}[fault]


def main(folder):
    for operation in OPERATIONS:
        operate(operation, shutil.copytree(folder / "before", folder / operation / "after"), folder)
        for fault in FAULTS:
            _try_until_done(fault, operation, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
