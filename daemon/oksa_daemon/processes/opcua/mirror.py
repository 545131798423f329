"""Keeps the address space up to date with the station, and raises the events."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from asyncua import ua

from oksa_daemon.archive import Archive
from oksa_daemon.config.station import Station
from oksa_daemon.ipc.link import OUTPUT, RECORDER
from oksa_daemon.ipc.messages import AskCondition, AskStatus, LineStatus, RecorderCondition
from oksa_daemon.processes.opcua import model
from oksa_daemon.processes.process_client import ProcessClient
from oksa_daemon.records.alarms import Alarm
from oksa_daemon.records.feed import FEED_VERSION, FeedRequest, PublishedResult
from oksa_daemon.records.summary import Tally
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import NOT_INSPECTED

ANSWER_SECONDS = 5
_INFORMATION, _WARNING, _ERROR = 100, 500, 800  # severities
_OF_LINE = [
    *(path for path in model.VARIABLES if path.startswith(("VisionStateMachine.", "Counters."))),
    *(model.JOB_ID, model.PRODUCT_ID, "RecipeManagement.ExternalRecipeId", "RecipeManagement.InternalRecipeId"),
]


class Mirror:
    """Each `update_` method takes in one source. `announce` sends an event to the clients."""

    def __init__(
        self,
        station: Station,
        nodes: model.Model,
        processes: ProcessClient,
        archive: Archive,
        announce: Callable[[Any], Awaitable[None]],
    ) -> None:
        self._station, self._nodes, self._processes, self._archive = station, nodes, processes, archive
        self._announce = announce
        self._error_code, self._alarms = 0, dict[str, str]()
        self._order: str | None = None  # the one in force
        self._position: tuple[int, int] | None = None  # of the latest result that was announced
        self._tallied: tuple[str, Tally] | None = None  # an order, and its pieces as far as that position

    async def show_settings(self) -> None:
        """Show what never changes."""
        names = self._station.recipe_names
        products = {"RecipeManagement.ProductIds": list(names), "RecipeManagement.ExternalRecipeIds": [*names.values()]}
        await self._nodes.show({"Name": self._station.name} | products)

    async def update_line(self) -> None:
        """Show the state, the counters, the order and the product."""
        try:
            line = await self._processes.ask_in_loop(OUTPUT, AskStatus(), LineStatus, ANSWER_SECONDS)
        except OksaError:
            await self._nodes.show(dict.fromkeys(_OF_LINE) | {"VisionStateMachine.CurrentState": "Halted"})
            return
        uninspected, grades = line.grades.get(NOT_INSPECTED, 0), dict(sorted(line.grades.items()))
        state = "Operational" if line.online else "Error" if line.error_code else "Preoperational"
        self._order = line.order
        await self._nodes.show(
            {
                "VisionStateMachine.CurrentState": state,
                "VisionStateMachine.PlcConnected": line.plc_connections > 0,
                "VisionStateMachine.BootCount": line.boot,
                "VisionStateMachine.ErrorCode": line.error_code,
                "VisionStateMachine.ErrorText": line.error_text,
                "Counters.Pieces": line.pieces,
                "Counters.Accepted": line.accepted,
                "Counters.Rejected": line.pieces - line.accepted - uninspected,
                "Counters.NotInspected": uninspected,
                "Counters.GradeNames": list(grades),
                "Counters.GradeCounts": list(grades.values()),
                model.JOB_ID: line.order or "",
                model.PRODUCT_ID: line.recipe_number,
                "RecipeManagement.ExternalRecipeId": self._station.recipe_names[line.recipe_number],
                "RecipeManagement.InternalRecipeId": line.revision,
            }
        )
        before, self._error_code = self._error_code, line.error_code
        if before and before != line.error_code:
            await self._raise("ErrorResolvedEventType", f"error {before} was reset", _INFORMATION, ErrorCode=before)
        if line.error_code and before != line.error_code:
            await self._raise("ErrorEventType", line.error_text, _ERROR, ErrorCode=line.error_code)

    async def update_alarms(self) -> None:
        """Show the alarms, and announce those that were raised or cleared."""
        flags = {alarm.value: model.alarm_variable(alarm) for alarm in Alarm}
        try:
            answer = await self._processes.ask_in_loop(RECORDER, AskCondition(), RecorderCondition, ANSWER_SECONDS)
        except OksaError:
            await self._nodes.show(dict.fromkeys(["Alarms.Active", *flags.values()]))
            return
        before, active = self._alarms, {alarm.name: alarm.text for alarm in answer.condition.alarms}
        self._alarms = active
        await self._nodes.show({"Alarms.Active": list(active)} | {path: name in active for name, path in flags.items()})
        for name in sorted(active.keys() - before.keys()):
            await self._raise("AlarmEventType", active[name], _WARNING, AlarmName=name, Active=True)
        for name in sorted(before.keys() - active.keys()):
            await self._raise("AlarmEventType", f"{name} has cleared", _INFORMATION, AlarmName=name, Active=False)

    async def update_results(self) -> None:
        """Announce the results that have been recorded since the last call, and count the order's."""
        with suppress(OksaError):  # the recorder's alarm tells of records that cannot be read
            while True:
                reply = self._archive.results(FeedRequest(FEED_VERSION, self._position))
                self._position, fields = reply.position, {}
                for result in reply.results:
                    fields = {name: read(result) for name, (_, read) in model.RESULT_FIELDS.items()}
                    await self._raise("ResultReadyEventType", result.reason, _INFORMATION, **fields)
                    self._count(result)
                await self._nodes.show({f"ResultManagement.LatestResult.{name}": fields[name] for name in fields})
                await self._show_order(reply.position)
                if len(reply.results) < 2:
                    return
                await asyncio.sleep(0)

    def _count(self, result: PublishedResult) -> None:
        if self._tallied and result.outcome != "forced" and (result.order or "").lower() == self._tallied[0].lower():
            self._tallied[1].add(result.grade_number, result.accept, 1)
            self._tallied[1].add_sums((result.length_mm or 0) / 1000, 0, result.volume_m3 or 0, result.value)

    async def _show_order(self, position: tuple[int, int]) -> None:
        if (order := self._order) is None:
            self._tallied = None
        elif self._tallied is None or self._tallied[0] != order:
            self._tallied = order, await asyncio.to_thread(self._archive.records.tally, order, position)
        tally = self._tallied[1] if self._tallied else Tally()
        sums = {"Job.Length": tally.length_m, "Job.Volume": tally.volume_m3, "Job.Value": tally.value}
        await self._nodes.show({"Job.Pieces": tally.pieces, "Job.Accepted": tally.accepted} | sums)

    async def _raise(self, kind: str, message: str, severity: int, **fields: Any) -> None:
        event = model.new_event(kind, message, severity, fields)
        for event.emitting_node in model.node_id(), ua.NodeId(ua.ObjectIds.Server):  # clients listen to either
            await self._announce(event)
