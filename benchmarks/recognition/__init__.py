"""The broadcast benchmark: long recordings with known plays, made from the music and speech in Debian's packages."""
