import json
import resource
import signal
from pathlib import Path

import pytest
from pymodbus.client import ModbusTcpClient

from oksa_daemon.plc.order_block import words_text
from oksa_daemon.plc.registers import ACTIVE_ORDER, ControlBit, StatusBit
from oksa_daemon.records.record import Query, Scope
from oksa_fastpath import OksaError, Recipe
from oksa_tools.remote import StationClient
from tests.daemon.parts.edits import retitled
from tests.waiting import eventually


@pytest.fixture(scope="module")
def station(new_plant):
    with new_plant(records={"keep_free_gb": 0, "sample_every": 0}) as station:
        yield station


@pytest.fixture
def plc(station, client):
    client.set_order(None, 1)
    with station.plc() as plc:
        yield plc


def recorded(client, plc_id):
    return eventually(lambda: client.pieces(Query(plc_id=plc_id)))[0]


def test_a_shift_of_two_orders_is_reported_as_the_plc_read_it(oksa, station, client, plc):
    assert plc.set_order("Tilaus ä-17")
    read = {"Tilaus ä-17": list(plc.sort_all(range(100, 111)))}
    assert "order 4712 from piece" in oksa("order", 4712, "--product", "Spruce", "-s", station.file).stdout
    read["4712"] = list(plc.sort_all(range(111, 120)))
    assert (plc.reading["active_order_number"], plc.reading["active_recipe"]) == (4712, 2)
    recorded(client, 119)
    for (order, results), product in zip(read.items(), ("pine", "spruce"), strict=True):
        [tally] = json.loads(oksa("report", "--order", order, "--json", "-s", station.file).stdout)["orders"]
        total = tally["total"]
        volume = sum(each["length_mm"] * each["width_mm"] * each["thickness"] for each in results)
        assert (tally["recipe_name"], total["accepted"] + total["rejected"]) == (product, len(results))
        assert round(total["volume_m3"] * 1e11) == volume > 0
        assert round(total["value"] * 1000) == sum(each.cuts["cuts_value"] for each in results) > 0


def test_the_order_is_fixed_at_the_trigger(station, client, plc):
    assert plc.set_order(1)
    station.send_signal("worker-1", signal.SIGSTOP)
    try:
        plc.trigger(201)
        client.set_order("2")
    finally:
        station.send_signal("worker-1", signal.SIGCONT)
    plc.next_result()
    plc.wait(lambda: plc.ready, "ready")
    plc.set("order_number", 3)
    plc.set_bit(ControlBit.SET_ORDER, True)
    plc.piece_comes(202, 0)  # in the same request
    plc.next_result()
    plc.wait_for(StatusBit.ORDER_DONE)
    plc.set_bit(ControlBit.SET_ORDER, False)
    plc.wait_for(StatusBit.ORDER_DONE, on=False)
    assert [recorded(client, plc_id).order for plc_id in (201, 202)] == ["1", "3"]


@pytest.mark.parametrize("name", ["x" * 65, "a\x07b"])
def test_an_unfit_name_changes_nothing(client, plc, name):
    client.set_order(" A \t 1 ")
    with pytest.raises(OksaError, match="the order's name"):
        client.set_order(name, 2)
    assert not plc.set_order("a\x07b")
    assert (client.order().order, client.order().recipe_number) == ("A 1", 1)


def test_an_order_that_cannot_be_stored_holds_and_is_stored_later(station, client, plc):
    output, stored = station.pids()["output"], (station.state / "order").read_bytes()
    usual = resource.prlimit(output, resource.RLIMIT_FSIZE)
    resource.prlimit(output, resource.RLIMIT_FSIZE, (0, usual[1]))
    try:
        assert not plc.set_order(77)
        with pytest.raises(OksaError, match="holds, but a restart would lose it"):
            client.set_order("77")
    finally:
        resource.prlimit(output, resource.RLIMIT_FSIZE, usual)
    assert client.order().order == "77"
    eventually(lambda: (station.state / "order").read_bytes() != stored)


def test_the_next_product_is_prepared_while_this_one_runs(oksa, station, client, plc, monkeypatch):
    monkeypatch.setenv("OKSA_STATION", str(station.file))
    running = client.status().active.revision
    oksa("pull", "next.oksa", "--product", "spruce")
    (changed := retitled(Recipe.load("next.oksa"), "next")).save("next.oksa")
    assert f"product 2, which is not running, has revision {changed.revision}" in oksa("push", "next.oksa").stdout
    assert plc.sort(301)["revision"] == int(running[:8], 16)
    assert f"2       spruce  {changed.revision}" in oksa("select").stdout
    oksa("select", "spruce")
    assert plc.sort(302)["revision"] == int(changed.revision[:8], 16)
    assert "no product is named 'oak'; there are: 1 pine, 2 spruce" in oksa("select", "oak", check=False).stderr


def test_downgraded_and_overruled_pieces_keep_their_images(oksa, station, client, plc):
    results = {result.grade_number: result.piece_id for result in map(plc.sort, range(400, 408))}
    eventually(lambda: recorded(client, results[2]).has_images)
    assert not recorded(client, results[1]).images
    assert plc.overrule(results[1], 3, operator=7)
    eventually(lambda: recorded(client, results[1]).has_images)
    assert client.summary(Scope()).overrules == [("A", "reject", 1)]
    assert "operator 7 overrules it" in oksa("show", results[1], "-o", "piece.png", "-s", station.file).stdout
    assert Path("piece.png").stat().st_size > 100_000


def test_the_order_outlasts_a_power_cut_and_a_bit_held_over_it_cannot_clear_it(station, plc):
    assert plc.set_order("A-1042")
    station.kill()
    station.start()
    plc.set_bit(ControlBit.SET_ORDER, True)
    plc.wait_for(StatusBit.ORDER_FAILED)
    plc.sort(501)
    with StationClient(station.file) as client:
        assert recorded(client, 501).order == "A-1042"
    with ModbusTcpClient("127.0.0.1", port=station.port) as modbus:
        words = modbus.read_holding_registers(ACTIVE_ORDER.address, count=ACTIVE_ORDER.words).registers
    assert words[:4] == [0x412D, 0x3130, 0x3432, 0] and words_text(words) == "A-1042"
