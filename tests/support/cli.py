"""Running the `airtally` command."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

from monitor.cli.main import main

COMMAND = [sys.executable, "-m", "monitor"]


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        """The output of `--format jsonl`."""
        assert self.status == 0, self.stderr
        return [json.loads(line) for line in self.stdout.splitlines()]


def airtally(*arguments):
    """Run a command in this process, which saves the second that a new one takes to start."""
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True) for _ in range(2))
    command_line = mock.patch.object(sys, "argv", ["airtally", *map(str, arguments)])
    with command_line, redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            status = main()
        except SystemExit as stop:
            status = stop.code
    return Outcome(status, stdout.buffer.getvalue().decode(), stderr.buffer.getvalue().decode())


def airtally_process(*arguments, stdin=b"", **options):
    """Run a command in a process of its own. `options` go to `subprocess.run`."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, timeout=200, **options)
    return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())
