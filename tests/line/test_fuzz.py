"""Bounded, seeded mutations of all that the daemon decodes."""

import hashlib
import random
import socket
import struct
from contextlib import suppress

import msgspec
import numpy as np

from oksa_daemon.faults import Reason
from oksa_daemon.ipc import messages
from oksa_daemon.ipc.bus import decode, encode
from oksa_daemon.plc.registers import StatusBit
from oksa_fastpath import Inspector, OksaError
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.storage import unpack


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        place = chance.randrange(len(data))
        data[place : place + chance.choice([0, 1, 1, 1, 4])] = chance.randbytes(1)
    return bytes(data[: chance.randrange(len(data))] if chance.random() < 0.1 else data)


def places(node, path=()):
    yield path
    items = node.items() if isinstance(node, dict) else enumerate(node[:3]) if isinstance(node, list) else ()
    for key, child in items:
        yield from places(child, (*path, key))


def test_a_recipe_with_any_value_changed_is_refused_or_inspects(recipe, boards):
    """The checksum and the maps' hashes are made right, so that the decoder and the kernels meet the damage."""
    title, _, rest = RECIPE_FILE.encode(recipe).partition(b"\n")
    chance, ran = random.Random(0), 0
    numbers = -1, 0, 1, 3, 7, 64, 255, 2**31, 2**63, 1e38, float("nan")
    odd = [None, *numbers, "", "x", b"", b"\xff" * 8, [], [[]], {}, True]
    paths = list(places(msgspec.msgpack.decode(rest[32:])))[1:]
    for _ in range(600):
        node = tree = msgspec.msgpack.decode(rest[32:])
        *parents, key = chance.choice(paths)
        for parent in parents:
            node = node[parent]
        was_bytes = isinstance(node[key], bytes) and node[key] and chance.random() < 0.7
        node[key] = mutated(node[key], chance) if was_bytes else chance.choice(odd)
        if parents[:1] in (["detection"], ["recognition"]):
            with suppress(msgspec.MsgspecError, ValueError, OksaError):
                tree["boundaries"][f"{parents[0]}_map"] = unpack(msgspec.msgpack.encode(tree[parents[0]]), Map).hash
        body = msgspec.msgpack.encode(tree)
        body = mutated(body, chance) if chance.random() < 0.1 else body
        with suppress(OksaError), np.errstate(all="ignore"):
            Inspector(RECIPE_FILE.decode(title + b"\n" + hashlib.sha256(body).digest() + body)).inspect(boards[1][:96])
            ran += 1
    assert 20 < ran < 400


def test_a_damaged_message_is_refused_or_well_typed(expected):
    ticket = messages.Ticket(1, 2, 0, "revision", "worker-1", 3.0)
    samples = [
        messages.Rows(ticket, 1, 2, (3, 4, 3), 0, None),
        messages.Spoiled(ticket, messages.Fault(Reason.LATE, "late")),
        messages.Activate("revision", 1, sender="control"),
        messages.Sorted(1, 2, 3, 4.0, None, Reason.GRADED, expected[1], [None]),
    ]
    chance = random.Random(0)
    for sample in samples:
        assert decode(encode(sample)) == sample
        for _ in range(3000):
            with suppress(msgspec.MsgspecError, UnicodeError):  # what the inbox drops
                assert isinstance(decode(mutated(encode(sample), chance)), messages.Message)


def test_no_bytes_on_the_modbus_port_disturb_the_line(station_with):
    requests = [
        struct.pack(">BHH", 3, 100, 124),
        struct.pack(">BHH", 6, 0, 0xFFFF),
        struct.pack(">BHHB10H", 16, 0, 10, 20, 0x1F, *range(9)),
        struct.pack(">BHHH", 22, 0, 0xF0, 0x0F),
        struct.pack(">BHHHHBH", 23, 100, 124, 0, 1, 2, 0),
        *(struct.pack(">BHH", function, 1, 0) for function in (1, 2, 5, 7, 8, 11, 12, 15, 17, 20, 21, 24, 43)),
        struct.pack(">BHH", 8, 4, 0),  # "listen only"
    ]
    chance = random.Random(0)

    def frame():
        body = chance.choice(requests)
        body = mutated(body, chance) if chance.random() < 0.6 else body
        whole = struct.pack(">HHHB", 1, 0, len(body) + 1, 1) + body
        return mutated(whole, chance) if chance.random() < 0.05 else whole

    # The ring has room for a full queue of the pieces that these requests trigger.
    with station_with(ring={"slots": 300, "slot_kilobytes": 256}) as station, station.plc() as plc:
        pids = station.pids()
        for frames in [[frame() for _ in range(20)] for _ in range(150)]:
            with socket.create_connection(("127.0.0.1", station.port), 60) as client, suppress(ConnectionError):
                for each in frames:
                    client.sendall(each)
                with suppress(OSError):  # the station has hung up already
                    client.shutdown(socket.SHUT_WR)
                while client.recv(1 << 16):
                    pass
        plc.scan()
        plc.wait_for(StatusBit.READY)
        plc.trigger(123_456)
        while (result := plc.next_result()).piece_id != 123_456:
            assert result.reason == Reason.GRADED or not result.accept
        assert result.reason == Reason.GRADED
        assert station.pids() == pids
    assert "Traceback" not in station.log
