"""The ledger alone decides what is one play, and writes each play and its events to the journal together."""

from monitor.ledger.corrections import CorrectionError, Corrections, UnknownPlayError
from monitor.ledger.joining import HOLD_S
from monitor.ledger.ledger import Ledger, Run, placed
from monitor.ledger.logbook import Logbook

__all__ = ["HOLD_S", "CorrectionError", "Corrections", "Ledger", "Logbook", "Run", "UnknownPlayError", "placed"]
