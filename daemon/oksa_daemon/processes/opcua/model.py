"""The address space: its variables, methods and events. Names follow OPC 40100 where they fit, and types are plain."""

import uuid
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from asyncua import Node, Server, ua
from asyncua.common.event_objects import BaseEvent

from oksa_daemon.records.alarms import Alarm
from oksa_daemon.records.feed import PublishedResult

NAMESPACE, INDEX = "urn:oksa:station:1", 2
ROOT = "VisionSystem"
JOB_ID, PRODUCT_ID = "Job.JobId", "RecipeManagement.ProductId"  # the two variables that a client may write

_TEXT, _FLAG, _REAL = ua.VariantType.String, ua.VariantType.Boolean, ua.VariantType.Double
_WORD, _NUMBER, _COUNT = ua.VariantType.UInt16, ua.VariantType.UInt32, ua.VariantType.UInt64

RESULT_FIELDS: dict[str, tuple[ua.VariantType, Callable[[PublishedResult], Any]]] = {
    "ResultId": (_COUNT, lambda result: result.record),
    "BootCount": (_NUMBER, lambda result: result.position[0]),
    "PieceNumber": (_COUNT, lambda result: result.position[1]),
    "PartId": (_NUMBER, lambda result: result.plc_id),
    "JobId": (_TEXT, lambda result: result.order or ""),
    "ProductId": (_WORD, lambda result: result.recipe_number or 0),
    "ExternalRecipeId": (_TEXT, lambda result: result.recipe_name or ""),
    "InternalRecipeId": (_TEXT, lambda result: result.revision),
    "CreationTime": (ua.VariantType.DateTime, lambda result: datetime.fromtimestamp(result.time, UTC)),
    "IsSimulated": (_FLAG, lambda result: result.outcome == "forced"),
    "Outcome": (_TEXT, lambda result: result.outcome),
    "Grade": (_TEXT, lambda result: result.grade),
    "GradeNumber": (_WORD, lambda result: result.grade_number),
    "Accept": (_FLAG, lambda result: result.accept),
    "Length": (_REAL, lambda result: result.length_mm or 0.0),
    "Width": (_REAL, lambda result: result.width_mm or 0.0),
    "Thickness": (_REAL, lambda result: result.thickness_mm or 0.0),
    "Volume": (_REAL, lambda result: result.volume_m3 or 0.0),
    "Value": (_REAL, lambda result: result.value),
    "DefectCount": (_NUMBER, lambda result: len(result.defects)),
    "ResultContent": (_TEXT, lambda result: msgspec.json.encode(result).decode()),
}
EVENT_FIELDS = {
    "ResultReadyEventType": {name: kind for name, (kind, _) in RESULT_FIELDS.items()},
    "AlarmEventType": {"AlarmName": _TEXT, "Active": _FLAG},
    "ErrorEventType": {"ErrorCode": _WORD},
    "ErrorResolvedEventType": {"ErrorCode": _WORD},
}


def alarm_variable(alarm: str) -> str:
    """Return the path of an alarm's flag."""
    return f"Alarms.{alarm.title().replace('_', '')}"


# By their paths below ROOT. A type in a list stands for an array.
VARIABLES: dict[str, ua.VariantType | list[ua.VariantType]] = {
    "Name": _TEXT,
    "VisionStateMachine.CurrentState": _TEXT,
    "VisionStateMachine.PlcConnected": _FLAG,
    "VisionStateMachine.BootCount": _NUMBER,
    "VisionStateMachine.ErrorCode": _WORD,
    "VisionStateMachine.ErrorText": _TEXT,
    **{f"Counters.{name}": _COUNT for name in ("Pieces", "Accepted", "Rejected", "NotInspected")},
    "Counters.GradeNames": [_TEXT],
    "Counters.GradeCounts": [_COUNT],
    "Alarms.Active": [_TEXT],
    **{alarm_variable(alarm): _FLAG for alarm in Alarm},
    JOB_ID: _TEXT,
    **{f"Job.{name}": _COUNT for name in ("Pieces", "Accepted")},
    **{f"Job.{name}": _REAL for name in ("Length", "Volume", "Value")},
    PRODUCT_ID: _WORD,
    "RecipeManagement.ExternalRecipeId": _TEXT,
    "RecipeManagement.InternalRecipeId": _TEXT,
    "RecipeManagement.ProductIds": [_WORD],
    "RecipeManagement.ExternalRecipeIds": [_TEXT],
    **{f"ResultManagement.LatestResult.{name}": kind for name, (kind, _) in RESULT_FIELDS.items()},
}
# The names and types of each method's inputs, and of its outputs
METHODS: dict[str, tuple[dict[str, ua.VariantType], dict[str, ua.VariantType]]] = {
    "Job.StartJob": ({"JobId": _TEXT, "ProductId": _WORD}, {}),
    "RecipeManagement.PrepareProduct": ({"ProductId": _WORD}, {}),
    "ResultManagement.GetResultById": ({"ResultId": _COUNT}, {"ResultContent": _TEXT}),
}


def node_id(path: str = "") -> ua.NodeId:
    """Return the id of the node at a path below ROOT, or of ROOT itself."""
    return ua.NodeId(f"{ROOT}.{path}".rstrip("."), INDEX)


def new_event(kind: str, message: str, severity: int, fields: Mapping[str, Any]) -> BaseEvent:
    """Make an event of one of the types in EVENT_FIELDS, with ROOT as its source."""
    event: Any = BaseEvent(node_id(), message, severity)
    event.EventType, event.EventId = ua.NodeId(kind, INDEX), uuid.uuid4().bytes
    event.SourceName, event.Time = ROOT, datetime.now(UTC)
    event.ReceiveTime = event.Time
    for name, value in fields.items():
        event.add_property(name, value, EVENT_FIELDS[kind][name])
    return event


class Model:
    """Builds the nodes, and shows values in them."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._objects: dict[str, Node] = {}
        self._shown: dict[str, Any] = {}

    async def build(self, methods: Mapping[str, Callable[..., Any]]) -> None:
        """Add all nodes. `methods` has the function for each path of METHODS."""
        server = self._server
        await server.register_namespace(NAMESPACE)
        root = self._objects[""] = await server.nodes.objects.add_object(node_id(), _browse_name(ROOT))
        await root.set_event_notifier([ua.EventNotifier.SubscribeToEvents])
        await server.nodes.server.set_event_notifier([ua.EventNotifier.SubscribeToEvents])
        await server.nodes.server.add_reference(root, ua.ObjectIds.HasNotifier)
        for path, kind in VARIABLES.items():
            blank = ua.Variant([], kind[0]) if isinstance(kind, list) else ua.Variant(ua.get_default_value(kind), kind)
            variable = await (await self._parent(path)).add_variable(node_id(path), _browse_name(path), blank)
            await variable.write_value_rank(
                ua.ValueRank.OneDimension if isinstance(kind, list) else ua.ValueRank.Scalar
            )
            await variable.set_writable(path in (JOB_ID, PRODUCT_ID))
        await self.show(dict.fromkeys(VARIABLES), ua.StatusCodes.BadWaitingForInitialData)
        for path, (inputs, outputs) in METHODS.items():
            parent = await self._parent(path)
            await parent.add_method(
                node_id(path), _browse_name(path), methods[path], *map(_arguments, (inputs, outputs))
            )
        base = server.get_node(ua.ObjectIds.BaseEventType)
        for name, fields in EVENT_FIELDS.items():
            event_type = await base.add_object_type(ua.NodeId(name, INDEX), _browse_name(name))
            await root.add_reference(event_type, ua.ObjectIds.GeneratesEvent)
            for field, kind in fields.items():
                field_id = ua.NodeId(f"{name}.{field}", INDEX)
                added = await event_type.add_property(field_id, _browse_name(field), ua.get_default_value(kind), kind)
                await added.set_modelling_rule(True)

    async def show(self, values: Mapping[str, Any], unknown: int = ua.StatusCodes.BadNoCommunication) -> None:
        """Set the variables at these paths. None gives one the status `unknown`, so that nothing stale looks good."""
        now = datetime.now(UTC)
        for path, value in values.items():
            if self._shown.get(path) == (shown := (value, unknown if value is None else 0)):
                continue
            self._shown[path], kind = shown, VARIABLES[path]
            variant = ua.Variant() if value is None else ua.Variant(value, kind[0] if isinstance(kind, list) else kind)
            data = ua.DataValue(variant, ua.StatusCode(shown[1]), SourceTimestamp=now, ServerTimestamp=now)
            await self._server.write_attribute_value(node_id(path), data)

    async def _parent(self, path: str) -> Node:
        above = path.rpartition(".")[0]
        if above not in self._objects:
            self._objects[above] = await (await self._parent(above)).add_object(node_id(above), _browse_name(above))
        return self._objects[above]


def _browse_name(path: str) -> ua.QualifiedName:
    return ua.QualifiedName(path.rpartition(".")[2], INDEX)


def _arguments(kinds: dict[str, ua.VariantType]) -> list[ua.Argument]:
    return [
        ua.Argument(Name=name, DataType=ua.NodeId(kind.value), ValueRank=ua.ValueRank.Scalar)
        for name, kind in kinds.items()
    ]
