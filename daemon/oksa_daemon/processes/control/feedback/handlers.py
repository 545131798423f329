"""Connects feedback to the control socket and to the PLC."""

from oksa_daemon.api import feedback_calls as calls
from oksa_daemon.ipc.messages import Overrule
from oksa_daemon.processes.control.context import ControlContext
from oksa_daemon.processes.control.feedback.receiver import VerdictReceiver
from oksa_daemon.processes.control.feedback.review import ReviewQueue, disagreement
from oksa_daemon.processes.control.feedback.teacher import Teacher


def add_feedback_handlers(context: ControlContext) -> None:
    """Add the feedback calls, the PLC's overrule and periodic learning to the control process."""
    feedback_store = context.feedback_store
    receiver, teacher = VerdictReceiver(context, feedback_store), Teacher(context, feedback_store)
    queue = ReviewQueue(context, feedback_store)
    context.server.add(calls.FEEDBACK, lambda feedback, caller: receiver.receive(feedback, caller.name))
    context.server.add(calls.WITHDRAW, lambda withdrawal, caller: receiver.withdraw(withdrawal, caller.name))
    context.server.add(calls.VERDICTS, lambda piece, _: receiver.verdicts_on(piece.id))
    context.server.add(calls.REVIEW, lambda review, _: queue.least_certain(review))
    context.server.add(calls.DISAGREEMENT, lambda *_: disagreement(context, feedback_store))
    context.server.add(calls.DECISION_STATUS, lambda *_: teacher.status())
    context.server.add(calls.LEARN, lambda _, caller: teacher.learn(caller.name))
    context.server.add(calls.MODE, lambda mode, caller: teacher.set_mode(mode.sort, caller.name))
    context.server.add(calls.RESET, lambda reset, caller: teacher.reset(reset, caller.name))
    context.plc_handlers[Overrule] = receiver.receive_from_plc
    context.periodic_tasks.append(teacher.learn_when_due)
