"""The stream process. It only reads the records, so no subscriber can hold up or cost a piece."""

import asyncio

from oksa_daemon.archive import Archive
from oksa_daemon.ipc.link import Link
from oksa_daemon.processes.memory import limit_growth
from oksa_daemon.processes.process_client import ProcessClient
from oksa_daemon.processes.stream.server import StreamServer
from oksa_daemon.store.keys import Keyring

MEMORY_BYTES = 512 << 20


def main(link: Link) -> None:
    """Serve the result stream until the supervisor says stop."""
    limit_growth(MEMORY_BYTES)
    asyncio.run(_serve(link))


async def _serve(link: Link) -> None:
    station, processes = link.station, ProcessClient(link)
    assert station.stream
    await processes.await_records()
    server = StreamServer(station.stream, Keyring(station.state), Archive(station.state))
    link.ready()
    async with asyncio.TaskGroup() as tasks:
        serving = tasks.create_task(server.serve())
        await processes.run()
        serving.cancel()
