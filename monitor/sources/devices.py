"""Finding sound cards, and telling them apart although ALSA numbers them in the order in which they appear."""

import re
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from monitor.sources.transport import SourceError

SYSFS = Path("/sys")

_ALSA_NAME = re.compile(r" ?\((hw:(\d+),(\d+))\)$")
# A USB device lies under its bus and its hubs. The bus's number may change at boot, but the chain of ports does not.
_USB_PATH = re.compile(r"/usb\d+/(?:[^/]+/)*\d+-([\d.]+):[\d.]+$")


@dataclass(frozen=True, slots=True)
class Device:
    index: int
    name: str
    channel_count: int
    rate_hz: int
    port: str | None = None
    """Where the card is plugged in, such as "port:pci0000:00/0000:00:14.0/usb-2.1,0". Only Linux tells."""

    @property
    def number(self) -> str | None:
        """ALSA's name for it at present, such as "hw:1,0"."""
        return found[1] if (found := _ALSA_NAME.search(self.name)) else None

    @property
    def key(self) -> str:
        """What to write in the config."""
        return self.port or self.number or self.name

    @property
    def identity(self) -> str:
        """What stays the same when the card is unplugged and plugged in again."""
        return self.port or _ALSA_NAME.sub("", self.name)


def portaudio() -> ModuleType:
    """The sounddevice module, which cannot even be imported without its system library."""
    try:
        import sounddevice
    except OSError:
        raise SourceError("sound cards need the PortAudio library (libportaudio2 on Debian)") from None
    module: ModuleType = sounddevice
    return module


def list_devices() -> list[Device]:
    """The cards that could record when PortAudio last looked. It does not see those that are in use.

    PortAudio opens a card by its number, so `port` is that of the card which has the number now.
    """
    return [
        Device(info["index"], info["name"], count, round(info["default_samplerate"]), port_of(info["name"]))
        for info in portaudio().query_devices()
        if (count := info["max_input_channels"])
    ]


def port_of(name: str) -> str | None:
    """The port of the card that PortAudio would open under this name."""
    if not (found := _ALSA_NAME.search(name)):
        return None
    try:
        path = (SYSFS / f"class/sound/card{found[2]}/device").resolve(strict=True).relative_to(SYSFS / "devices")
    except (OSError, ValueError):
        return None
    place = _USB_PATH.sub(r"/usb-\1", path.as_posix())
    return f"port:{place},{found[3]}"


def find_device(wanted: str, devices: list[Device]) -> Device:
    """By its port, its number ("hw:1" is "hw:1,0"), its name, or a part of its name that no other has."""
    exact = [device for device in devices if {wanted, f"{wanted},0"} & {device.port, device.number, device.name}]
    partial = [device for device in devices if wanted.casefold() in device.name.casefold()]
    found = exact[:1] or ([] if wanted.startswith("hw:") else partial)
    if len(found) == 1:
        return found[0]
    if found:
        raise SourceError(f"{wanted!r} fits several sound cards: {', '.join(device.name for device in found)}")
    known = ", ".join(device.key for device in devices) or "none"
    raise SourceError(f"the sound card {wanted!r} is missing or in use; there are: {known}")


def find_again(wanted: str, first: Device, devices: list[Device]) -> Device:
    """The card that `wanted` meant at `first`, under whichever number it has now."""
    same = [device for device in devices if device.identity == first.identity]
    if not same:
        raise SourceError(f"the sound card {wanted!r} is missing or in use; only {first.identity} can take its place")
    return same[0] if len(same) == 1 else find_device(wanted, same)
