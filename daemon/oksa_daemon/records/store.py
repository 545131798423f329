"""Writes records and images, and keeps both within their budgets. One thread uses it."""

import json
import os
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from oksa_daemon.config.records import RecordsSettings
from oksa_daemon.database import insert_row, insert_rows
from oksa_daemon.records import schema
from oksa_daemon.records.defects import DefectRow, defect_rows
from oksa_daemon.records.record import Record
from oksa_fastpath.result import Part
from oksa_fastpath.storage import pack

GB = 10**9
REJECTED, UNCERTAIN, OVERRULED, DOWNGRADED, SAMPLED = "rejected", "uncertain", "overruled", "downgraded", "sampled"
# Why images are kept, with their weights in a full budget. So no kind crowds out another, and none leaves room unused.
_IMAGE_SHARES = {(REJECTED, UNCERTAIN): 3, (OVERRULED,): 3, (DOWNGRADED,): 2, (SAMPLED,): 1}
_TRIM_ROWS = 256


class RecordStore:
    """The records, open for writing. Opening creates or migrates the database.

    It raises sqlite3.Error or OSError when the disk fails, and OksaError for the database of a later release.
    """

    def __init__(self, state_dir: Path, settings: RecordsSettings) -> None:
        self._state_dir, self._settings = state_dir, settings
        schema.image_folder(state_dir).mkdir(parents=True, exist_ok=True)
        self._database = schema.RECORDS_DATABASE.connect(state_dir)
        try:
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA journal_size_limit = 16000000")
            self._file = schema.database_path(state_dir).stat()
            self._image_bytes = self._reconcile_images()
        except BaseException:
            self.close()
            raise

    @property
    def image_bytes(self) -> int:
        """The total size of the stored images."""
        return self._image_bytes.total()

    @property
    def is_in_place(self) -> bool:
        """Whether the open database is still the state folder's. SQLite would go on writing to a deleted one."""
        with suppress(FileNotFoundError):
            return os.path.samestat(self._file, schema.database_path(self._state_dir).stat())
        return False

    def add(self, records: list[Record]) -> None:
        """Store all of the records or none, and set their ids."""
        with self._database:
            numbers = [self._insert(record) for record in records]
        for record, number in zip(records, numbers, strict=True):
            record.id = number

    def add_alarm(self, time: float, name: str, raised: bool, text: str) -> None:
        """Note that an alarm was raised or cleared, at `time` in Unix seconds."""
        with self._database:
            insert_row(self._database, "alarms", {"time": time, "name": name, "raised": raised, "text": text})

    def add_image(self, record: Record, face: int, kind: str, png: bytes) -> bool:
        """Store a face's PNG file, deleting the oldest images to make room. Returns False if there is no room."""
        if self._database.execute("SELECT 1 FROM images WHERE id = ? AND face = ?", (record.id, face)).fetchone():
            self.mark_overruled(record.id)  # nothing else asks for an image twice
            return True
        if len(png) > self._settings.images_gb * GB or not self._make_room(len(png)):
            return False
        draft = schema.image_folder(self._state_dir) / ".draft"
        try:
            draft.write_bytes(png)
            with self._database:
                row = {"id": record.id, "face": face, "faces": len(record.faces), "kind": kind, "bytes": len(png)}
                insert_row(self._database, "images", row)
                draft.replace(schema.image_path(self._state_dir, record.id, face))
        finally:
            draft.unlink(missing_ok=True)
        self._image_bytes[kind] += len(png)
        return True

    def mark_overruled(self, record: int) -> None:
        """Count a record's stored images among those of overruled pieces."""
        with self._database:
            rows = self._database.execute("SELECT kind, bytes FROM images WHERE id = ?", (record,)).fetchall()
            self._database.execute("UPDATE images SET kind = ? WHERE id = ?", (OVERRULED, record))
        for kind, size in rows:
            self._image_bytes[kind] -= size
            self._image_bytes[OVERRULED] += size

    def trim(self) -> None:
        """Delete the oldest records and images that exceed their budgets. SQLite uses the freed pages again."""
        while self._database_bytes() > self._settings.database_gb * GB:
            oldest = self._database.execute("SELECT id, time FROM pieces ORDER BY id LIMIT ?", (_TRIM_ROWS,)).fetchall()
            if not oldest:
                break
            last, time = oldest[-1]
            self._delete_images("id <= ?", last)
            with self._database:
                for table in "pieces", "details", "defects", "parts":
                    self._database.execute(f"DELETE FROM {table} WHERE id <= ?", (last,))
                self._database.execute("DELETE FROM alarms WHERE time < ?", (time,))
        self._make_room(0)

    def close(self) -> None:
        """Close the database."""
        self._database.close()

    def _insert(self, record: Record) -> int:
        result = record.result
        row = {
            "time": record.time,
            "boot": record.boot,
            "piece": record.piece,
            "plc_id": record.plc_id,
            "revision": result.revision,
            "grade": result.grade,
            "grade_number": result.grade_number,
            "accept": result.accept,
            "outcome": record.outcome,
            "rule": _deciding_rule(record),
            "reason": result.reason,
            "defects": json.dumps(Counter(defect.class_name for defect in result.defects), ensure_ascii=False),
            "latency_ms": record.latency_ms,
            "order_name": record.order,
            "recipe_number": record.recipe_number,
            "recipe_name": record.recipe_name,
            "length_mm": result.length_mm,
            "width_mm": result.width_mm,
            "thickness_mm": record.thickness_mm,
            "volume_m3": record.volume_m3,
            "value": record.value,
            "running_m": record.stretch_m[0] if record.stretch_m else None,
        }
        number = insert_row(self._database, "pieces", row)
        for table, kind, items in ("defects", DefectRow, defect_rows(record)), ("parts", Part, result.parts):
            if items:
                rows = ((number, index, *structs.astuple(item)) for index, item in enumerate(items))
                insert_rows(self._database, table, ["id", "number", *kind.__struct_encode_fields__], rows)
        if record.outcome == "graded":  # the faces hold the same defects
            record = structs.replace(record, result=structs.replace(result, defects=[]))
        insert_row(self._database, "details", {"id": number, "record": pack(record)})
        return number

    def _make_room(self, size: int) -> bool:
        while (
            self.image_bytes + size > self._settings.images_gb * GB
            or shutil.disk_usage(self._state_dir).free - size < self._settings.keep_free_gb * GB
        ):
            if not self.image_bytes:
                return False
            used = self._image_bytes
            fullest = max(_IMAGE_SHARES, key=lambda kinds: sum(used[kind] for kind in kinds) / _IMAGE_SHARES[kinds])
            kinds = [kind for kind in fullest if used[kind]]
            oldest = "SELECT min(id) FROM images WHERE kind = ?"
            self._delete_images("id = ?", min(self._database.execute(oldest, (kind,)).fetchone()[0] for kind in kinds))
        return True

    def _delete_images(self, test: str, number: int) -> None:
        """Delete the files first: on a full disk, that makes the room which deleting their rows needs."""
        rows = self._database.execute(f"SELECT id, face, kind, bytes FROM images WHERE {test}", (number,)).fetchall()
        for record, face, _, _ in rows:
            schema.image_path(self._state_dir, record, face).unlink(missing_ok=True)
        with self._database:
            self._database.execute(f"DELETE FROM images WHERE {test}", (number,))
        for _, _, kind, size in rows:
            self._image_bytes[kind] -= size

    def _reconcile_images(self) -> Counter[str]:
        """Drop rows without a whole file and files without a row, as a power cut leaves. Returns the bytes by kind."""
        folder = schema.image_folder(self._state_dir)
        files = {path.name: path.stat().st_size for path in folder.glob("[0-9]*-[0-9].png")}
        used = Counter[str]()
        with self._database:
            rows = self._database.execute("SELECT id, face, kind, bytes FROM images").fetchall()
            for record, face, kind, size in rows:
                name = schema.image_path(self._state_dir, record, face).name
                if files.get(name) == size:
                    used[kind] += files.pop(name)
                else:
                    self._database.execute("DELETE FROM images WHERE id = ? AND face = ?", (record, face))
        for name in files:
            (folder / name).unlink()
        return used

    def _database_bytes(self) -> int:
        names = "page_count", "freelist_count", "page_size"
        pages, free, size = (self._database.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
        return (pages - free) * size


def _deciding_rule(record: Record) -> str | None:
    result = record.result
    if result.learned and result.reason.startswith("rejected by the learned decision"):
        return "the learned decision"
    return result.cause.rule if result.cause else None
