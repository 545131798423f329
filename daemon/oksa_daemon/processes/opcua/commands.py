"""What a client can ask of the station: by a method, or by writing one of two variables."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from asyncua import ua
from asyncua.server.address_space import AddressSpace, AttributeService

from oksa_daemon.archive import Archive
from oksa_daemon.ipc.link import CONTROL, OUTPUT
from oksa_daemon.ipc.messages import Done, Inquiry, SelectRecipe, SetOrder
from oksa_daemon.processes.opcua import model
from oksa_daemon.processes.opcua.gate import caller
from oksa_daemon.processes.process_client import ANSWER_SECONDS, PREPARE_SECONDS, ProcessClient
from oksa_daemon.records.feed import PublishedResult
from oksa_daemon.records.record import Query
from oksa_daemon.store.order import order_name
from oksa_fastpath.errors import OksaError

log = logging.getLogger(__name__)


class Commands:
    """Carries out requests. Each raises a UaStatusCodeError for the client. `refresh` shows what has changed."""

    def __init__(
        self, numbers: list[int], processes: ProcessClient, archive: Archive, refresh: Callable[[], Awaitable[None]]
    ) -> None:
        self._numbers, self._processes, self._archive, self._refresh = numbers, processes, archive, refresh

    def methods(self) -> dict[str, Callable[..., Any]]:
        """Return the function for each method of the model."""

        def taking_variants(method: Callable[..., Awaitable[str | None]]) -> Callable[..., Any]:
            async def call(_: ua.NodeId, *arguments: ua.Variant) -> list[ua.Variant]:
                text = await method(*(argument.Value for argument in arguments))
                return [] if text is None else [ua.Variant(text, ua.VariantType.String)]

            return call

        return {
            "Job.StartJob": taking_variants(self.start_job),
            "RecipeManagement.PrepareProduct": taking_variants(self.select),
            "ResultManagement.GetResultById": taking_variants(self.result),
        }

    async def start_job(self, job_id: Any, product_id: Any = 0) -> None:
        """Begin an order, or with an empty name end it. A product other than 0 is selected from the same piece on."""
        who = _writer()
        if not isinstance(job_id, str | None):  # some clients send an empty text as none
            raise ua.UaStatusCodeError(ua.StatusCodes.BadTypeMismatch)
        try:
            name = order_name(job_id or "")
        except OksaError:
            raise ua.UaStatusCodeError(ua.StatusCodes.BadOutOfRange) from None
        if product_id != 0:
            await self._ask(CONTROL, SelectRecipe(self._product(product_id), who, name), PREPARE_SECONDS)
        await self._ask(OUTPUT, SetOrder(name, who), ANSWER_SECONDS)

    async def select(self, product_id: Any) -> None:
        """Change to another recipe number."""
        who = _writer()
        await self._ask(CONTROL, SelectRecipe(self._product(product_id), who), PREPARE_SECONDS)

    async def result(self, result_id: Any) -> str:
        """Return a recorded result as JSON."""
        if type(result_id) is not int:
            raise ua.UaStatusCodeError(ua.StatusCodes.BadTypeMismatch)
        try:
            found = self._archive.pieces(Query(id=result_id)) if 0 <= result_id < 2**63 else []
        except OksaError:
            raise ua.UaStatusCodeError(ua.StatusCodes.BadResourceUnavailable) from None
        if not found:
            raise ua.UaStatusCodeError(ua.StatusCodes.BadNotFound)
        return msgspec.json.encode(PublishedResult.of(found[0])).decode()

    def _product(self, number: Any) -> int:
        if type(number) is not int:
            raise ua.UaStatusCodeError(ua.StatusCodes.BadTypeMismatch)
        if number not in self._numbers:
            raise ua.UaStatusCodeError(ua.StatusCodes.BadOutOfRange)
        return number

    async def _ask(self, to: str, question: Inquiry, seconds: float) -> None:
        try:
            await self._processes.ask_in_loop(to, question, Done, seconds)
        except OksaError as error:
            log.warning("the OPC UA request of %s failed: %s", caller.get().name, error)
            raise ua.UaStatusCodeError(ua.StatusCodes.BadResourceUnavailable) from None
        finally:
            await self._refresh()


def _writer() -> str:
    """Return the name of the caller, who must have the right to change things."""
    if not (grant := caller.get()).may_push:
        raise ua.UaStatusCodeError(ua.StatusCodes.BadUserAccessDenied)
    return grant.name


class CommandingAttributes(AttributeService):
    """Turns clients' writes into commands. No client writes to the address space itself."""

    def __init__(self, space: AddressSpace, commands: Commands) -> None:
        super().__init__(space)
        self._commands: dict[ua.NodeId, Callable[[Any], Awaitable[None]]] = {
            model.node_id(model.JOB_ID): commands.start_job,
            model.node_id(model.PRODUCT_ID): commands.select,
        }

    async def write(self, params: ua.WriteParameters, user: Any = None) -> list[ua.StatusCode]:
        """Serve a client's Write request, and return the status of each of its values."""
        return [ua.StatusCode(await self._write_one(wanted)) for wanted in params.NodesToWrite]

    async def _write_one(self, wanted: ua.WriteValue) -> Any:
        command = self._commands.get(wanted.NodeId)
        if command is None or wanted.AttributeId != ua.AttributeIds.Value or wanted.IndexRange:
            return ua.StatusCodes.BadNotWritable if wanted.NodeId in self._aspace else ua.StatusCodes.BadNodeIdUnknown
        if wanted.Value.Value is None or wanted.Value.Value.VariantType == ua.VariantType.Null:
            return ua.StatusCodes.BadTypeMismatch
        try:
            await command(wanted.Value.Value.Value)
        except ua.UaStatusCodeError as error:
            return error.code
        return ua.StatusCodes.Good
