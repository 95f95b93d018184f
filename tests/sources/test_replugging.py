"""Two tuners of one make, which ALSA numbers in the order in which they are plugged in. Both are simulated."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from monitor.sources import cards, devices
from tests.support.listening import trial

LEVELS_DB = {"2": -20, "3.1": -40}
"""By USB port."""


class PortAudioError(Exception):
    pass


class Machine:
    """Like PortAudio, it lists the cards that it saw at its start, and opens whichever has that number now."""

    PortAudioError = PortAudioError

    def __init__(self, sysfs):
        self._sysfs, self._ports, self._listed = sysfs, [], 0

    def plug(self, *ports, bus=1):
        self._ports = ports
        for link in self._sysfs.glob("class/sound/*/device"):
            link.unlink()
        for number, port in enumerate(ports):
            (device := self._sysfs / f"devices/pci0/14.0/usb{bus}/{bus}-{port}/{bus}-{port}:1.0").mkdir(
                0o777, True, True
            )
            (card := self._sysfs / f"class/sound/card{number}").mkdir(parents=True, exist_ok=True)
            (card / "device").symlink_to(device)

    def _terminate(self):
        self._listed = 0

    def _initialize(self):
        self._listed = len(self._ports)

    def query_devices(self):
        shape = {"max_input_channels": 1, "default_samplerate": 8000}
        return [{"index": at, "name": f"Tuner: USB Audio (hw:{at},0)", **shape} for at in range(self._listed)]

    def InputStream(self, rate_hz, block_size, index, *_):
        level = 10 ** (LEVELS_DB[self._ports[index]] / 20)

        def read(count):
            time.sleep(0.005)
            return np.full((count, 1), level, np.float32), False

        return SimpleNamespace(start=lambda: None, close=lambda: None, read=read)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setattr(devices, "SYSFS", tmp_path)
    monkeypatch.setattr(cards, "_first_found", {})
    for module in cards, devices:
        monkeypatch.setattr(module, "portaudio", lambda: machine)
    return machine


async def heard(device, timebase):
    found = await trial(None, timebase, device=device)
    while cards._taps:
        await timebase.sleep(0.1)
    return found.failure or round(found.level_db)


@pytest.mark.parametrize("name", ["hw:0", "Tuner: USB Audio (hw:0,0)", "port:pci0/14.0/usb-2"])
async def test_another_tuner_never_takes_the_place_of_one_that_was_unplugged(machine, timebase, name):
    machine.plug("2", "3.1")
    assert await heard(name, timebase) == -20
    machine.plug("3.1")
    assert "only port:pci0/14.0/usb-2,0 can take its place" in await heard(name, timebase)
    machine.plug("3.1", "2")
    assert await heard(name, timebase) == -20


async def test_the_name_that_devices_lists_means_the_same_tuner_after_a_reboot(machine, timebase):
    machine.plug("2", "3.1")
    machine._initialize()
    keys = [device.key for device in devices.list_devices()]
    machine.plug("3.1", "2", bus=3)
    assert [await heard(key, timebase) for key in keys] == [-20, -40]
