"""Lets in only the clients whose certificates are trusted, and keeps each from what belongs to another.

asyncua alone checks a client only as it activates a session. It lets any connection name any session or subscription by
its number, and reads a message of any length before it knows the sender. So each request passes this gate first.
"""

import asyncio
import copy
import logging
from contextvars import ContextVar
from typing import Any

from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import USER_TYPES
from asyncua.server.binary_server_asyncio import BinaryServer, OPCUAProtocol
from asyncua.server.internal_server import InternalServer
from asyncua.server.subscription_service import SubscriptionService
from asyncua.server.uaprocessor import UaProcessor
from asyncua.ua.ua_binary import uatcp_to_binary

from oksa_daemon.store.certificates import CertificateFolder, certificate_key, thumbprint
from oksa_daemon.store.keys import Grant, Keyring
from oksa_fastpath.errors import OksaError

MAX_MESSAGE_BYTES = 1 << 20  # of a request
MAX_UNSENT_BYTES = 64 << 20  # a client that leaves more unread is dropped
EVENT_QUEUE = 10_000  # the events that wait for each subscription
SHORTEST_INTERVAL_MS = 50
_PER_PUBLISH = 100  # notifications, so that a client that has fallen behind gets messages that it can take
_DISCOVERY = {
    ua.NodeId(ua.ObjectIds.GetEndpointsRequest_Encoding_DefaultBinary),
    ua.NodeId(ua.ObjectIds.FindServersRequest_Encoding_DefaultBinary),
}
_SERVICES = {ua.NodeId(number) for number in USER_TYPES}  # none of which changes the address space

caller: ContextVar[Grant] = ContextVar("caller")  # of the request that is being served

log = logging.getLogger(__name__)


class _Subscriptions(SubscriptionService):
    """One client's subscriptions, within limits that keep the server idle and lose no event to a short queue."""

    async def create_subscription(self, params: Any, *more: Any, **named: Any) -> Any:
        return await super().create_subscription(_within_limits(params), *more, **named)

    def modify_subscription(self, params: Any) -> Any:
        return super().modify_subscription(_within_limits(params))

    async def create_monitored_items(self, params: Any, *more: Any, **named: Any) -> Any:
        for item in params.ItemsToCreate:
            if item.ItemToMonitor.AttributeId == ua.AttributeIds.EventNotifier:
                item.RequestedParameters.QueueSize = EVENT_QUEUE
        return await super().create_monitored_items(params, *more, **named)


def _within_limits(params: Any) -> Any:
    params.RequestedPublishingInterval = max(SHORTEST_INTERVAL_MS, params.RequestedPublishingInterval)
    params.MaxNotificationsPerPublish = min(params.MaxNotificationsPerPublish or _PER_PUBLISH, _PER_PUBLISH)
    return params


class Gate(BinaryServer):
    """Listens for connections. Each trusted certificate gets a view of the server with its own sessions."""

    def __init__(
        self, server: InternalServer, place: tuple[str, int], limits: Any, keyring: Keyring, folder: CertificateFolder
    ) -> None:
        super().__init__(server, *place, limits)
        self._keyring, self._folder = keyring, folder
        self.attribute_service = server.attribute_service  # the one that clients get
        self._views: dict[bytes, InternalServer] = {}  # by certificate

    def grant_of(self, certificate: bytes | None) -> Grant | None:
        """Return a certificate's grant as it is on the disk now, or None if it has none."""
        try:
            grant = self._keyring.grant_for(certificate_key(certificate)) if certificate else None
        except OksaError:  # the station's own key is missing, which the control process reports and mends
            return None
        return grant if grant and grant.use == "opcua" else None

    def view_for(self, certificate: bytes, peer: str) -> InternalServer | None:
        """Return the view of a client that has proved this certificate, or None if it is not trusted."""
        if self.grant_of(certificate) is None:
            if self._folder.note_refused(certificate):
                remedy = "if it is yours, see `oksa keys list` and `oksa keys trust`"
                log.warning("refused the OPC UA certificate %s from %s; %s", thumbprint(certificate), peer, remedy)
            return None
        if certificate not in self._views:
            view = self._views[certificate] = copy.copy(self.iserver)
            view.attribute_service = self.attribute_service
            view.subscription_service, view._external_sessions = _Subscriptions(view.aspace, view), {}
        return self._views[certificate]

    async def announce(self, event: Any) -> None:
        """Queue an event for every subscription that wants it."""
        for view in list(self._views.values()):
            await view.subscription_service.trigger_event(event)

    async def drop_revoked(self) -> None:
        """End the connections, the sessions and the subscriptions of the clients that are no longer trusted."""
        for certificate in [each for each in self._views if self.grant_of(each) is None]:
            view = self._views.pop(certificate)
            for connection in list(self.clients):
                if connection.transport and connection.processor and connection.processor.iserver is view:
                    connection.transport.abort()
            await view.subscription_service.delete_subscriptions(list(view.subscription_service.subscriptions))
            for session in list(view._external_sessions.values()):
                await session.close_session()

    def _make_protocol(self) -> OPCUAProtocol:
        return _GatedConnection(self)


class _GatedConnection(OPCUAProtocol):
    def __init__(self, gate: Gate) -> None:
        super().__init__(gate.iserver, gate._policies, gate.clients, gate.closing_tasks, gate.limits)
        self._gate = gate

    def connection_made(self, transport: Any) -> None:
        if len(self.clients) >= self.iserver.max_connections:  # the oldest stranger gives way, so none locks others out
            strangers = (each for each in self.clients if each.processor and each.processor.iserver is self.iserver)
            if (stranger := next(strangers, None)) and stranger.transport:
                self.clients.remove(stranger)
                stranger.transport.abort()
        super().connection_made(transport)
        if self.transport:
            transport.set_write_buffer_limits(MAX_UNSENT_BYTES)
            self.processor = _Processor(self._gate, transport)
            self.processor.set_policies(self.policies)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if len(self._buffer) > self.limits.max_recv_buffer:
            self.pause_writing()

    def pause_writing(self) -> None:
        """Drop the client."""
        if self.transport:
            self.transport.abort()


class _Processor(UaProcessor):
    def __init__(self, gate: Gate, transport: asyncio.Transport) -> None:
        super().__init__(gate.iserver, transport, gate.limits)
        self._gate = gate
        self._certificate: bytes | None = None  # set once the client has proved it, and is trusted

    async def process(self, header: Any, body: Any) -> bool:
        """Serve a message. Returning False closes the connection, which every fault in the channel does."""
        try:
            return await super().process(header, body)
        except Exception as error:
            code, reason = ua.StatusCodes.BadSecurityChecksFailed, str(error) if type(error) is OksaError else ""
            self._transport.write(uatcp_to_binary(ua.MessageType.Error, ua.ErrorMessage(ua.StatusCode(code), reason)))
            return False

    def open_secure_channel(self, *message: Any) -> None:
        """Go on with a request whose signature has been checked. A channel without security may only discover."""
        if certificate := self._connection.security_policy.peer_certificate:
            if (view := self._gate.view_for(certificate, self.name[0])) is None:
                raise OksaError("this certificate is not trusted; run `oksa keys trust` on the station")
            self.iserver, self._certificate = view, certificate
        super().open_secure_channel(*message)

    async def _process_message(self, typeid: ua.NodeId, *request: Any) -> Any:
        if typeid not in _DISCOVERY:
            proved = self._connection.security_policy.peer_certificate if self._connection.is_open() else None
            if proved != self._certificate or (grant := self._gate.grant_of(self._certificate)) is None:
                raise ServiceError(ua.StatusCodes.BadSecurityChecksFailed)
            if typeid not in _SERVICES:
                raise ServiceError(ua.StatusCodes.BadServiceUnsupported)
            caller.set(grant)
        return await super()._process_message(typeid, *request)
