"""A station's status, for people and for scripts."""

from msgspec import json, structs

from oksa_daemon.api.calls import StationStatus
from oksa_daemon.plc import errors
from oksa_daemon.records import alarms
from oksa_tools.remote.options import local_time, product_name, table


def status_as_json(status: StationStatus) -> str:
    """Write the status as one JSON object."""
    fields = structs.asdict(status)
    if status.line:  # it travels as an array
        fields["line"] = {
            key: value for key, value in structs.asdict(status.line).items() if key not in ("request", "error")
        }
    return json.encode(fields).decode()


def describe_status(status: StationStatus) -> str:
    """Write the status as tables, with the remedy for each error and alarm."""
    active, line, records = status.active, status.line, status.records
    if line is None:
        state = "output is down"
    else:
        state = "online" if line.online else "offline: a camera or the workers are down"
    rows: list[list[object]] = [
        ["Station", f"{status.station}, {state}"],
        ["Product", product_name(active.number, status.recipe_name)],
        [
            "Revision",
            f"{active.revision}, {active.action} by {active.who} at {local_time(active.time)}",
        ],
    ]
    if line:
        if line.order:
            rows.insert(1, ["Order", line.order])
        if line.revision != active.revision:
            rows.append(["", f"{line.revision} still judges, until the change is ready"])
        share = f", {line.accepted / line.pieces:.1%} accepted" if line.pieces else ""
        rows += [
            ["PLC", f"{line.plc_connections} connected" if line.plc_connections else "not connected"],
            ["Pieces", f"{line.pieces} in boot {line.boot}{share}"],
        ]
        if line.grades:
            rows.append(["Grades", _counts(line.grades)])
        if faults := {name: count for name, count in line.reasons.items() if name not in ("graded", "forced")}:
            rows.append(["Not inspected", _counts(faults)])
        if line.error_code:
            rows.append(["ERROR", f"{line.error_code}: {line.error_text}"])
            rows.append(["", errors.REMEDIES.get(line.error_code, "")])  # type: ignore[call-overload]
    if records:
        latency = "" if records.latency_ms is None else f", results within {records.latency_ms:.1f} ms of the last row"
        rows += [
            ["Rate", f"{records.pieces_per_minute:.0f} pieces a minute{latency}"],
            ["Records", f"{records.records_lost} lost, {records.images_skipped} images skipped"],
            ["Disk", f"{records.image_bytes / 1e9:.2f} GB of images, {records.free_bytes / 1e9:.1f} GB free"],
        ]
        for alarm in records.alarms:
            rows.append(["ALARM", f"{alarm.name} since {local_time(alarm.since)}: {alarm.text}"])
            rows.append(["", alarms.REMEDIES.get(alarm.name, "")])  # type: ignore[call-overload]
    else:
        rows.append(["ALARM", "the recorder does not answer, so pieces may go unrecorded"])
    processes: list[list[object]] = [
        [
            process.name,
            "up" if process.up else "DOWN",
            process.pid or "",
            ",".join(map(str, process.cores)),
            process.restarts,
        ]
        for process in status.processes
    ]
    return f"{table(rows)}\n\n{table([['Process', 'State', 'PID', 'Cores', 'Restarts'], *processes])}"


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count}" for name, count in sorted(counts.items()))
