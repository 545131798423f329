from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.config.plc import PlcSettings
from oksa_daemon.faults import Reason
from oksa_daemon.plc.errors import REMEDIES, ErrorCode
from oksa_daemon.plc.handshake import Handshake, QueuedResult
from oksa_daemon.plc.registers import RESULT_BLOCK, ControlBit, ResultFlag, StatusBit
from oksa_daemon.plc.result_block import class_numbers, encode_result
from oksa_fastpath.result import Cause, Defect, Result
from oksa_tools.simulators.plc import PlcResult
from oksa_tools.simulators.plc_program import RegisterSnapshot

REVISION = "89abcdef01234567"


def handshake(boot=1, control_written=True, **settings):
    return Handshake(PlcSettings(**settings), boot, control_written=control_written)


def read(plc, pieces=0):
    return RegisterSnapshot(plc.read(0, pieces, 1, 0.0))


def result(number):
    return QueuedResult([number] + [0] * (RESULT_BLOCK.words - 1))


@given(st.lists(st.sampled_from(["publish", "ack", "release"]), max_size=60))
def test_each_result_is_shown_once_in_order_or_the_overrun_flag_is_up(script):
    plc, published, seen = handshake(queue=4), 0, []
    for step in [*script, *["release", "ack"] * 5]:
        if step == "publish":
            plc.publish(result(published := published + 1))
        elif step == "release":
            plc.write(0, [0], 0)
        elif read(plc).has(StatusBit.RESULT_VALID):
            seen.append(read(plc)["result_number"])
            plc.write(0, [ControlBit.RESULT_ACK], 0)
            plc.write(0, [ControlBit.RESULT_ACK], 0)  # a PLC repeats its outputs
            assert not read(plc).has(StatusBit.RESULT_VALID) and not any(read(plc).words[12:])
    assert seen == sorted(set(seen))
    assert (len(seen) < published) == read(plc).has(StatusBit.OVERRUN)


def test_an_acknowledgement_left_from_the_boot_before_takes_no_result():
    plc = handshake(control_written=False)
    plc.publish(result(1))
    plc.write(0, [ControlBit.RESULT_ACK], 0)
    assert not read(plc).has(StatusBit.RESULT_VALID)  # or the PLC would hold its acknowledgement for ever
    plc.control_written = True
    plc.write(0, [0], 0)
    assert read(plc)["result_number"] == 1


def test_without_acknowledgements_the_latest_result_shows():
    plc = handshake(acknowledge=False, queue=1)
    for number in 1, 2, 3:
        plc.publish(result(number))
    assert read(plc)["result_number"] == 3 and not read(plc).has(StatusBit.OVERRUN) and plc.has_room(0)


def test_the_first_error_stays_until_a_reset():
    plc = handshake()
    plc.raise_error(ErrorCode.LATE, "")
    plc.raise_error(ErrorCode.RING_FULL, "")
    assert read(plc)["error_code"] == ErrorCode.LATE and read(plc).has(StatusBit.ERROR)
    plc.write(0, [ControlBit.RESET_ERROR], 0)
    assert read(plc)["error_code"] == 0 and not read(plc).has(StatusBit.ERROR)


def test_the_plcs_heartbeat_is_watched_once_it_has_moved():
    plc = handshake(heartbeat_timeout_ms=1000)
    assert not plc.heartbeat_lost(99)
    plc.write(1, [1], 100)
    plc.write(1, [1], 100.9)
    assert not plc.heartbeat_lost(101) and plc.heartbeat_lost(101.1)


def test_only_a_plc_that_goes_on_writing_vouches_for_the_belt():
    plc = handshake()
    plc.write(0, [0], 5.0)
    plc.write(9, [1], 6.0)  # an operator's panel
    assert (plc.triggering_until(5.1), plc.triggering_until(6.0)) == (5.0, None)


def test_forcing_needs_the_stations_consent():
    for allowed in False, True:
        plc = handshake(allow_forced_results=allowed)
        plc.write(0, [ControlBit.FORCE], 0)
        assert plc.forcing == allowed


def test_counters_wrap_and_the_boot_count_skips_zero():
    assert [read(handshake(boot))["boot_count"] for boot in (65_535, 65_536)] == [65_535, 1]
    assert read(handshake(), 65_537)["piece_count"] == 1
    words = encode_result(Result.not_inspected("", REVISION), Reason.LATE, 65_538, 0, {}, "high-first")
    assert words[:8] == [2, 0, 0, 0, 0, Reason.LATE, 0x89AB, 0xCDEF]


def test_defects_are_rounded_outwards_and_the_deciding_one_leads():
    def defect(name, area):
        return Defect(class_name=name, bbox=(0, 0, 1, 1), bbox_mm=(1.9, 70.9, 2.2, 0.2), area_mm2=area, node=0)

    defects = [defect("crack", 0.5), *(defect("knot", 10 + n) for n in range(11)), defect("unknown", 1e6)]
    cause = Cause(grade="A", rule="", measure="count", value=1, limit=0, unit="", defects=[0], rule_number=4)
    graded = Result(grade="B", grade_number=2, accept=True, reason="", defects=defects, revision=REVISION, cause=cause)
    words = encode_result(graded, Reason.GRADED, 1, 9, class_numbers(["sound", "knot", "crack"]), "high-first")
    seen = PlcResult(9, RegisterSnapshot([0] * 12 + words))
    assert list(seen.defects[0].values()) == [2, 1, 70, 2, 1, 4, 1, 1]
    assert [(each["class"], each["area_mm2"]) for each in seen.defects[1:3]] == [(255, 65_535), (1, 20)]
    assert seen.reading.block("class_counts") == [11, 1, *[0] * 13, 1]
    assert (seen["defect_count"], seen["deciding_rule"], seen["result_flags"]) == (
        13,
        4,
        ResultFlag.ACCEPT | ResultFlag.INSPECTED,
    )


def test_each_failure_has_an_error_code_with_a_remedy():
    assert {ErrorCode[reason.name] for reason in Reason if reason > Reason.FORCED} <= REMEDIES.keys()
    assert REMEDIES.keys() == set(ErrorCode) - {ErrorCode.NONE}


def test_an_overrun_hides_no_other_error_while_there_is_no_plc():
    plc = handshake(queue=1)
    for number in 1, 2:
        plc.publish(result(number))
    assert plc.error == ErrorCode.NONE
    assert read(plc)["error_code"] == ErrorCode.OVERRUN
