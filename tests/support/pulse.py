"""A sound card that records in real time: a PulseAudio null sink, behind ALSA's plugin."""

import ctypes.util
import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.support.daemon import wait_for
from tests.support.programs import missing, require

_ALSA = """pcm.studio { type pulse; device "studio.monitor"; hint { show on; description "studio" } }
pcm.default { type null }"""


class PacedCard:
    """A process with the environment `env` sees it as the device "studio" while it is plugged in."""

    def __enter__(self):
        if not ctypes.util.find_library("portaudio"):
            missing("PortAudio")
        self._stack, self._processes = ExitStack(), []
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))  # A socket's path is short.
        self._stack.callback(self.unplug)
        self._socket = folder / "pulse"
        (folder / "alsa.conf").write_text(_ALSA)
        self.env = os.environ | {
            "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
            "PULSE_SERVER": f"unix:{self._socket}",
            "PULSE_COOKIE": str(folder / "cookie"),
            "PULSE_RUNTIME_PATH": str(folder / "run"),
            "PULSE_STATE_PATH": str(folder / "state"),
        }
        return self

    def __exit__(self, *_):
        self._stack.close()

    def plug_in(self):
        self._socket.unlink(missing_ok=True)
        modules = [
            "module-null-sink sink_name=studio norewinds=1",
            f"module-native-protocol-unix socket={self._socket}",
        ]
        self._run("pulseaudio", "-n", "--exit-idle-time=-1", "--disable-shm", *(f"--load={each}" for each in modules))
        wait_for(self._socket.exists)

    def unplug(self):
        while self._processes:
            (process := self._processes.pop()).kill()
            process.wait()

    def play(self, wav):
        """Returns once it has sounded."""
        self._run("paplay", "--latency-msec=200", wav)
        assert self._processes[-1].wait(60) == 0

    def _run(self, program, *arguments):
        self._processes.append(
            subprocess.Popen([require(program), *arguments], env=self.env, stderr=subprocess.DEVNULL)
        )
