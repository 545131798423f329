"""Sets the OPC UA server up, and runs it."""

import asyncio
import gc
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from asyncua import Server, ua
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.user_managers import UserManager

from oksa_daemon.archive import Archive
from oksa_daemon.config.listeners import OpcUaSettings
from oksa_daemon.ipc.link import Link
from oksa_daemon.processes.opcua.commands import CommandingAttributes, Commands
from oksa_daemon.processes.opcua.gate import EVENT_QUEUE, MAX_MESSAGE_BYTES, Gate, caller
from oksa_daemon.processes.opcua.identity import Identity, own_identity
from oksa_daemon.processes.opcua.mirror import Mirror
from oksa_daemon.processes.opcua.model import Model
from oksa_daemon.processes.process_client import ProcessClient
from oksa_daemon.store.certificates import CertificateFolder
from oksa_daemon.store.keys import Keyring
from oksa_fastpath.errors import OksaError

POLICIES = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
MAX_CONNECTIONS, MAX_SUBSCRIPTIONS = 64, 32  # the subscriptions are those of one certificate
STATUS_SECONDS, RESULTS_SECONDS = 0.25, 0.05
_UNACKNOWLEDGED_MESSAGES = 100


class _CallerAsUser(UserManager):
    """The certificate says who a client is, and the gate has checked it."""

    def get_user(self, *_: Any, **__: Any) -> User:
        return User(UserRole.User, caller.get().name)


async def serve(link: Link) -> None:
    """Serve clients until the supervisor says stop. Raises OksaError if the port cannot be used."""
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # it would log each bad request of anyone on the network
    station, settings, processes = link.station, link.station.opcua, ProcessClient(link)
    assert settings
    folder, archive = CertificateFolder(station.state), Archive(station.state)
    server = await _new_server(station.name, settings, own_identity(folder, station.name, settings))
    gate = Gate(server.iserver, (settings.host, settings.port), server.limits, Keyring(station.state), folder)
    gate.set_policies(server._policies)
    nodes = Model(server)
    mirror = Mirror(station, nodes, processes, archive, gate.announce)
    commands = Commands(list(station.recipes), processes, archive, mirror.update_line)
    await nodes.build(commands.methods())
    await mirror.show_settings()
    await processes.await_records()
    await mirror.update_results()  # which notes where the events begin
    await server.iserver.start()
    gate.attribute_service = CommandingAttributes(server.iserver.aspace, commands)
    try:
        await gate.start()
    except OSError as error:
        place, remedy = f"{settings.host}:{settings.port}", "change opcua.host or opcua.port"
        raise OksaError(f"OPC UA cannot listen on {place}: {error.strerror}; {remedy}") from error
    gc.freeze()  # the standard's thousands of nodes would make each collection long
    link.ready()
    async with asyncio.TaskGroup() as tasks:
        periodic = [mirror.update_line, mirror.update_alarms, gate.drop_revoked]
        background = [tasks.create_task(_repeat(update, STATUS_SECONDS)) for update in periodic]
        background.append(tasks.create_task(_repeat(mirror.update_results, RESULTS_SECONDS)))
        await processes.run()
        for task in background:
            task.cancel()


async def _new_server(name: str, settings: OpcUaSettings, identity: Identity) -> Server:
    server = Server(user_manager=_CallerAsUser())
    server.name, server.product_uri, server.application_type = name, "urn:oksa", ua.ApplicationType.Server
    await server.init()
    await server.set_application_uri(identity.application_uri)
    await server.set_build_info(server.product_uri, "Oksa", "Oksa", version("oksa"), "0", datetime.now(UTC))
    server.set_endpoint(f"opc.tcp://{f'[{settings.host}]' if ':' in settings.host else settings.host}:{settings.port}")
    server.set_security_policy(POLICIES)
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    server.limits.max_message_size = MAX_MESSAGE_BYTES
    inner = server.iserver
    inner.certificate, inner.private_key = identity
    inner.max_connections, inner.max_subscriptions = MAX_CONNECTIONS, MAX_SUBSCRIPTIONS
    inner.max_monitored_item_queue_size = EVENT_QUEUE
    inner.max_unacked_messages_per_subscription = _UNACKNOWLEDGED_MESSAGES
    await server._setup_server_nodes()
    return server


async def _repeat(update: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        await update()
        await asyncio.sleep(seconds)
