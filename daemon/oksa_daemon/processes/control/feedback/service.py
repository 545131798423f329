"""Offers feedback through the control process."""

from oksa_daemon.api import feedback_calls as calls
from oksa_daemon.ipc.messages import Overrule
from oksa_daemon.processes.control.context import Desk
from oksa_daemon.processes.control.feedback.intake import Intake
from oksa_daemon.processes.control.feedback.review import disagreement, review_queue
from oksa_daemon.processes.control.feedback.teacher import Teacher
from oksa_daemon.store.feedback import FeedbackStore


def offer_feedback(desk: Desk) -> None:
    journal = FeedbackStore(desk.station.state)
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
