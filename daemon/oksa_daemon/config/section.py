from msgspec import Struct


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the station file.

    Give each number its bounds with `msgspec.Meta`. A `Path` is taken relative to the station file. A ValueError from
    `__post_init__` starts with the key's name, and the loader puts the table's name before it.
    """
