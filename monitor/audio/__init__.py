"""Decoding, down-mixing and resampling: from a file, a stream's bytes or an array to `Samples`."""

from monitor.audio.conversion import Converter, convert
from monitor.audio.errors import AudioError, CutOffError
from monitor.audio.files import read_file, read_tags, stream_file

__all__ = ["AudioError", "Converter", "CutOffError", "convert", "read_file", "read_tags", "stream_file"]
