from oksa_fastpath.decision.ensemble import OperatorEnsemble
from oksa_tools.decision.examples import PieceExamples
from oksa_tools.decision.generated import streams
from oksa_tools.decision.generated.workpieces import generate_set
from oksa_tools.decision.validation import small_fits


def test_a_set_is_repeatable_and_half_bad():
    workpieces = list(generate_set(4, 40))
    assert workpieces == list(generate_set(4, 40))
    assert sum(bad for _, bad in workpieces) == 20


def test_every_learner_and_fusion_beats_chance_on_generated_workpieces():
    faces, bad = zip(*generate_set(2, 450), strict=True)
    with small_fits():
        stages = streams.compare_incremental(PieceExamples([[face] for face in faces], bad), 150)
    assert len(stages) == 10 and min(after for _, after in stages.values()) > 0.65


def test_an_ensemble_of_noisy_operators_follows_a_rule_that_changes():
    with small_fits():
        static, adapting = streams.follow_changing_rule(*streams.changing_stream(1200), {"": OperatorEnsemble.new})[""]
    assert adapting > static + 0.05
