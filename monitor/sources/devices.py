"""Finding sound cards."""

import re
from dataclasses import dataclass
from types import ModuleType

from monitor.sources.transport import SourceError

_ALSA_NAME = re.compile(r"\((hw:\d+,\d+)\)$")


@dataclass(frozen=True, slots=True)
class Device:
    index: int
    name: str
    channel_count: int
    rate_hz: int

    @property
    def key(self) -> str:
        """What to write in the config."""
        return found[1] if (found := _ALSA_NAME.search(self.name)) else self.name


def portaudio() -> ModuleType:
    """The sounddevice module, which cannot even be imported without its system library."""
    try:
        import sounddevice
    except OSError:
        raise SourceError("sound cards need the PortAudio library (libportaudio2 on Debian)") from None
    module: ModuleType = sounddevice
    return module


def list_devices() -> list[Device]:
    """The cards that could record when PortAudio last looked. It does not see those that are in use."""
    return [
        Device(info["index"], info["name"], info["max_input_channels"], round(info["default_samplerate"]))
        for info in portaudio().query_devices()
        if info["max_input_channels"]
    ]


def find_device(wanted: str, devices: list[Device]) -> Device:
    """By its key ("hw:1" is "hw:1,0"), its name, or a part of its name that no other has."""
    exact = [device for device in devices if wanted in (device.key, device.key.removesuffix(",0"), device.name)]
    partial = [device for device in devices if wanted.casefold() in device.name.casefold()]
    found = exact[:1] or ([] if wanted.startswith("hw:") else partial)
    if len(found) == 1:
        return found[0]
    if found:
        raise SourceError(f"{wanted!r} fits several sound cards: {', '.join(device.name for device in found)}")
    known = ", ".join(device.key for device in devices) or "none"
    raise SourceError(f"the sound card {wanted!r} is missing or in use; there are: {known}")
