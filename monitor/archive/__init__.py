"""The recorded air: keeping it, cutting clips from it, and searching it again. Importing this loads no FFmpeg."""

from monitor.archive.archive import MEDIA_TYPES, Archive, NotHeldError

__all__ = ["MEDIA_TYPES", "Archive", "NotHeldError"]
