"""A station's real store, control logic and client in one process. Only the processes that judge pieces are made up."""

from types import SimpleNamespace

from oksa_daemon.api import calls
from oksa_daemon.api.feedback_calls import Feedback, Withdrawal
from oksa_daemon.processes.control.feedback.receiver import VerdictReceiver
from oksa_daemon.processes.control.feedback.teacher import Teacher
from oksa_daemon.processes.control.revision_manager import RevisionManager
from oksa_daemon.records.notices import Notices
from oksa_daemon.records.record import Record
from oksa_daemon.store.feedback import FeedbackStore
from oksa_daemon.store.history import FEEDBACK
from oksa_daemon.store.revisions import RevisionStore
from oksa_daemon.store.startup import start_store
from oksa_fastpath import OksaError
from oksa_fastpath.grading import grade
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.storage import content_hash
from oksa_tools.remote import StationClient
from oksa_tools.remote.connection import Address
from tests.fastpath.grading.pieces import defect, face


class FakeRunner:
    running = refusal = outage = None

    def prepare(self, revision):
        if self.refusal:
            raise OksaError(self.refusal)

    def activate(self, revision, number, order=None):
        if self.outage:
            raise OksaError(self.outage)
        self.running = revision, number
        return 3, 41


class DirectClient(StationClient):
    def __init__(self, rig, who):
        super().__init__(Address("planer", "", 0, bytes.fromhex(content_hash((str(rig.folder), who))), b""))
        self._rig, self._who = rig, who

    def call(self, call, request):
        store, manager = self._rig.store, self._rig.manager
        if call is calls.PULL:
            return RECIPE_FILE.encode(store.load(request.revision or manager.latest(request.number).revision))
        if call is calls.PREVIEW_PUSH:
            return manager.preview_push(request)
        return {"push": manager.push, "rollback": manager.roll_back}[call.name](request, self._who)


class Rig:
    def __init__(self, folder, recipes):
        self.folder, self.records = folder, []
        self.anna, self.ben = DirectClient(self, "Anna"), DirectClient(self, "Ben")
        self.start(recipes)

    def start(self, recipes):
        self.recipes, self.report = recipes, start_store(self.folder, recipes)
        self.store, self.runner, self.notices = RevisionStore(self.folder), FakeRunner(), Notices(self.folder)
        self.feedback_store = FeedbackStore(self.folder)
        self.manager = RevisionManager(self.store, self.feedback_store, self.runner, list(recipes))
        records = SimpleNamespace(pieces=lambda query: [each for each in self.records if query.id in (None, each.id)])
        context = SimpleNamespace(
            revisions=self.store,
            revision_manager=self.manager,
            records=records,
            notices=self.notices,
            keep_images=lambda _: None,
        )
        self.teacher, self.receiver = (
            Teacher(context, self.feedback_store),
            VerdictReceiver(context, self.feedback_store),
        )
        return self

    @property
    def active(self):
        return self.store.active().revision

    @property
    def running(self):
        return self.store.load(self.active)

    @property
    def decision(self):
        return self.running.grading.decision

    @property
    def heard(self):
        return self.decision.ensemble.heard if self.decision else 0

    def push(self, recipe, base=None, **options):
        return self.anna.push(recipe, based_on=base and base.revision, **options)

    def give_verdict(self, piece, accept, judge=None):
        judge, count = judge or self.running, len(self.records) + 1
        known = {"time": 0, "boot": 1, "outcome": "graded", "latency_ms": 1, "pixel_sizes": [None]}
        result = grade(judge.grading, [piece], judge.revision)
        self.records.append(Record(id=count, piece=count, plc_id=count, result=result, faces=[piece], **known))
        return self.receiver.receive(Feedback(record=count, accept=accept), "anna")

    def withdraw(self, record):
        self.receiver.withdraw(Withdrawal(record=record), "anna")

    def teach(self, count=1):
        """The operator rejects long defects of the first class, and the station learns it."""
        name = self.running.boundaries.class_names[1]
        for number in range(len(self.records), len(self.records) + count):
            self.give_verdict(face(defect(name, length=(5, 80)[number % 2] + number % 7)), number % 2 == 0)
        return self.teacher.learn(FEEDBACK)
