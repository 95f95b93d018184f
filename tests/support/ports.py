"""Ports for servers that must be told theirs before they start, or that come back on the same one."""

import atexit
import socket

# Below those that the system gives to outgoing connections and to servers that ask for port 0.
_PORTS = range(20000, 32000, 4)


def free_port():
    """A port that stays this process's own, for TCP and UDP. It is even, and the next is free too, as RTP needs.

    The claim is a socket that stays bound two ports higher, which keeps every other test process away.
    """
    for port in _PORTS:
        claim = socket.socket()
        try:
            claim.bind(("127.0.0.1", port + 2))
            for kind, number in (socket.SOCK_STREAM, port), (socket.SOCK_DGRAM, port), (socket.SOCK_DGRAM, port + 1):
                with socket.socket(type=kind) as probe:
                    probe.bind(("127.0.0.1", number))
        except OSError:
            claim.close()
        else:
            atexit.register(claim.close)
            return port
    raise AssertionError("no port is free")
