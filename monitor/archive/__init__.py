"""The recorded air: keeping it, cutting clips from it, and searching it again. This much needs no FFmpeg."""

from monitor.archive.archive import MEDIA_TYPES, Archive, NotHeldError

__all__ = ["MEDIA_TYPES", "Archive", "NotHeldError"]
