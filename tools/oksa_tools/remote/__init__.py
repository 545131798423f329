"""The engineer's end of the control socket. Importing this is quick: it does not even load NumPy."""

from oksa_daemon.api.protocol import StaleError, UnconfirmedError
from oksa_daemon.records.record import Query, Record
from oksa_tools.remote.client import StationClient

__all__ = ["Query", "Record", "StaleError", "StationClient", "UnconfirmedError"]
