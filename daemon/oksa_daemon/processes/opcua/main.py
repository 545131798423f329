"""The OPC UA process. It asks the others and reads the records, so no client can hold up a piece."""

import asyncio

from oksa_daemon.ipc.link import Link
from oksa_daemon.processes.memory import limit_growth
from oksa_daemon.store.certificates import require_opcua

MEMORY_BYTES = 1 << 30


def main(link: Link) -> None:
    """Serve OPC UA until the supervisor says stop."""
    require_opcua()
    from oksa_daemon.processes.opcua.server import serve

    limit_growth(MEMORY_BYTES)
    asyncio.run(serve(link))
