"""Offers feedback through the control process."""

from oksa_daemon.control.desk import Desk
from oksa_daemon.feedback import calls
from oksa_daemon.feedback.intake import Intake
from oksa_daemon.feedback.journal import Journal
from oksa_daemon.feedback.review import disagreement, review_queue
from oksa_daemon.feedback.teacher import Teacher
from oksa_daemon.messages import Overrule


def offer_feedback(desk: Desk) -> None:
    journal = Journal(desk.station.state)
    intake, teacher = Intake(desk, journal), Teacher(desk, journal)
    desk.server.add(calls.FEEDBACK, lambda feedback, caller: intake.take(feedback, caller.name))
    desk.server.add(calls.REVIEW, lambda review, _: review_queue(desk, journal, review))
    desk.server.add(calls.DISAGREEMENT, lambda *_: disagreement(desk, journal))
    desk.server.add(calls.STANDING, lambda *_: teacher.standing())
    desk.server.add(calls.LEARN, lambda _, caller: teacher.learn(caller.name))
    desk.server.add(calls.MODE, lambda mode, caller: teacher.set_mode(mode.sort, caller.name))
    desk.server.add(calls.RESET, lambda reset, caller: teacher.reset(reset, caller.name))
    desk.plc_handlers[Overrule] = intake.take_from_plc
    desk.chores.append(teacher.learn_when_due)
