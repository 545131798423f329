"""Who a station lets in, for people."""

from pathlib import Path

from oksa_daemon.store.keys import Keyring, fingerprint
from oksa_tools.remote.options import local_time, table
from oksa_tools.remote.stations import as_owner_of

_RIGHTS = {
    ("control", True): "push",
    ("control", False): "read-only",
    ("stream", False): "stream",
    ("opcua", True): "OPC UA",
    ("opcua", False): "OPC UA, read-only",
}


def describe_keys(state: Path) -> str:
    """Write the keys and open invitations of a state folder as a table, the oldest first."""
    with as_owner_of(state):
        grants = sorted(Keyring(state).grants().items(), key=lambda item: item[1].created)
    rows: list[list[object]] = [["Name", "Rights", "Fingerprint", "State"]]
    for key, grant in grants:
        when = f"invited until {local_time(grant.expires)}" if grant.expires else f"paired {local_time(grant.created)}"
        rows.append([grant.name, _RIGHTS[grant.use, grant.may_push], fingerprint(key), when])
    return table(rows)
