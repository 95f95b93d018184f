"""The ledger alone decides what is one play, and writes each play and its events to the journal together."""

from monitor.ledger.air_log import AirLog
from monitor.ledger.corrections import CorrectionError, Corrections, UnknownPlayError
from monitor.ledger.joining import HOLD_S
from monitor.ledger.ledger import Ledger, Run

__all__ = ["HOLD_S", "AirLog", "CorrectionError", "Corrections", "Ledger", "Run", "UnknownPlayError"]
