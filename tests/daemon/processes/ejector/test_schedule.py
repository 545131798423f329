from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.config.ejector import EjectorSettings, EncoderSettings, OutputSettings
from oksa_daemon.processes.ejector.schedule import CoilSchedule


class Conveyor:
    """Steps of 10 ms. `edges` holds the step and new state of each change of the coil."""

    def __init__(self, **output):
        outputs = [OutputSettings(coil=0, pulse_ms=45, **output)]
        self.schedule = CoilSchedule(
            EjectorSettings(host="h", encoder=EncoderSettings(register=0, bits=16), outputs=outputs)
        )
        self.step, self.count, self.edges = 0, 65_000, []

    def run(self, steps, speed=0, since=0.0, connected=True):
        for _ in range(steps):
            self.step, self.count = self.step + 1, (self.count + speed) % 65_536
            if since is not None:
                self.schedule.mark_watched(since, self.step / 100)
            if connected:
                self.schedule.odometer.sample(self.count, self.step / 100)
                on = self.schedule.step(self.step / 100)[0]
                if not self.edges or self.edges[-1][1] != on:
                    self.edges.append((self.step, on))
        return self

    def settled(self):
        self.run(200, speed=10)
        assert [on for _, on in self.edges] == [True, False]
        self.edges[:] = [(0, False)]
        return self

    def piece(self, *grade):
        self.schedule.track((1, self.step), self.step / 100 + 0.001)
        if grade:
            self.schedule.set_grade((1, self.step), *grade)
        return self.step


@given(st.lists(st.tuples(st.sampled_from([(), (0, False), (4, False), (1, True)]), st.integers(7, 50)), max_size=12))
def test_each_piece_not_accepted_gets_one_pulse_after_the_delay(pieces):
    conveyor, wanted = Conveyor(delay_ms=1000).settled(), []
    for grade, gap in pieces:
        step = conveyor.piece(*grade)
        wanted += [] if grade == (1, True) else [(step + 101, True), (step + 106, False)]
        conveyor.run(gap)
    assert conveyor.run(120).edges[1:] == wanted
    assert not conveyor.schedule.busy and not conveyor.schedule.missed


def test_the_encoder_waits_for_a_stopped_or_rocking_conveyor_and_wraps():
    conveyor = Conveyor(delay_counts=1000).settled().run(630, speed=100)
    conveyor.piece(4, False)
    conveyor.run(9, 100).run(500).run(5, -100).run(5, 100).run(99, 1)
    assert conveyor.edges == [(0, False)]
    assert conveyor.run(1, 1).edges[-1] == (conveyor.step, True)


def test_material_that_passed_unwatched_meets_the_safe_state():
    conveyor = Conveyor(delay_ms=1000).settled().run(100, since=None).run(300, since=3.0)
    (began, _), (ended, _) = conveyor.edges[1:]
    assert 300 <= began <= 302 and 400 <= ended <= 402


def test_a_pulse_that_would_hit_another_piece_is_counted_and_not_given():
    conveyor = Conveyor(delay_ms=1000).settled()
    conveyor.piece(4, False)
    conveyor.run(150, connected=False).run(50)
    assert conveyor.edges == [(0, False)] and conveyor.schedule.missed == 1


def test_lost_encoder_counts_mean_the_safe_state_for_the_whole_distance():
    conveyor = Conveyor(delay_counts=1000).settled()
    conveyor.piece(4, False)
    conveyor.run(60, 10, connected=False).run(200, 10)
    assert conveyor.edges[1:] == [(261, True), (361, False)]


def test_a_short_loss_of_counts_gives_no_late_pulse():
    conveyor = Conveyor(delay_counts=1000).settled()
    conveyor.piece(4, False)
    conveyor.run(95, 10).run(40, 10, connected=False).run(50, 10)
    assert conveyor.edges == [(0, False)] and conveyor.schedule.missed == 1


def test_an_encoder_that_stands_still_while_pieces_come_means_the_safe_state():
    conveyor = Conveyor(delay_counts=1000).settled()
    conveyor.piece(1, True)
    assert conveyor.run(500).edges == [(0, False)]  # the belt may have stopped
    conveyor.piece(1, True)
    assert conveyor.run(500).edges[1:] == [(701, True)] and conveyor.schedule.stuck == 1
    assert [on for _, on in conveyor.run(110, 10).edges] == [False, True, False]


def test_what_a_camera_did_not_see_is_rejected_on_either_kind_of_coil():
    rejecting, accepting = (Conveyor(delay_ms=1000, when=when).run(200) for when in ("reject", "accept"))
    for conveyor in rejecting, accepting:
        conveyor.edges[:] = [(0, False)]
        conveyor.run(40).piece(1, True)
        conveyor.run(10).schedule.mark_unseen(2.095, 2.495)
        conveyor.run(200)
    assert (rejecting.edges[1:], accepting.edges[1:]) == ([(310, True), (350, False)], [])


def test_an_uninspected_piece_never_takes_a_route_for_accepted_pieces_or_named_grades():
    routes = [OutputSettings(coil=0, delay_ms=9, **keys) for keys in ({}, {"when": "accept"}, {"grades": (4,)})]
    assert [route.fires(0, False) for route in routes] == [route.safe for route in routes] == [True, False, False]


def test_a_piece_that_is_tracked_after_a_later_one_fires_in_its_own_time():
    line = Conveyor(delay_ms=1000).settled()
    first = line.step
    line.run(30).piece(1, True)
    line.run(30).schedule.track((1, 0), first / 100 + 0.001)
    assert line.run(200).edges[1:] == [(first + 101, True), (first + 106, False)] and not line.schedule.missed
