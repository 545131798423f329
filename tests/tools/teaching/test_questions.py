"""The pool of candidates, its look-alikes and its questions."""

from msgspec import structs

from oksa_fastpath import Inspector, OksaError
from oksa_fastpath.result import SOUND
from oksa_tools.evaluation import match_inspection, score
from oksa_tools.studio.labels import label_under
from oksa_tools.teaching import CandidatePool, PoolImage, Questioner, mark_complete, show
from tests.tools.teaching.scenes import first_label, unnamed


def truth(pool, samples, candidate):
    label = label_under(pool.sightings[candidate].label.bbox, samples[pool.image_of[candidate]].labels)
    return label.class_name if label else SOUND


def test_look_alikes_are_of_the_example_s_class_and_are_offered_once(recipe, pool, samples):
    sample, label = first_label(samples, "resin")
    taught, example = show(recipe, sample.read(), "", label, pool)
    first = pool.look_alikes(taught, example.look, 5)
    assert [truth(pool, samples, each) for each in first] == ["resin"] * 5
    assert not pool.at([(example.image, label.bbox)])[first].any()
    assert not set(first) & set(pool.look_alikes(taught, example.look, 5, list(map(pool.place, first))))


def test_answers_name_the_defects_and_it_shows_when_they_stop_helping(recipe, samples):
    taught = unnamed(recipe)
    pool = CandidatePool(taught, [PoolImage.of(each.without_labels()) for each in samples])
    questioner, asked, benefits = Questioner(pool), [], []
    while not (benefits and benefits[-1].settled):
        asked.append(candidate := questioner.ask(taught).candidate)
        answer = structs.replace(pool.sightings[candidate].label, class_name=truth(pool, samples, candidate))
        taught = show(taught, samples[pool.image_of[candidate]].read(), "", answer, pool).recipe
        benefits.append(questioner.benefit(taught))
    assert len(set(asked)) == len(asked) < len(pool.sightings)
    assert benefits[9].recent_change > 0.5 and questioner.benefit(unnamed(recipe)).answers == 0
    inspector = Inspector(taught)
    assert (
        score(match_inspection(each.labels, inspector.inspect_face(each.read())) for each in samples).wrong_class < 15
    )


def test_nothing_is_asked_that_is_labelled_complete_or_passed_over(recipe, samples):
    images = [PoolImage.of(samples[0]), *(PoolImage.of(each.without_labels()) for each in samples[1:3])]
    pool = CandidatePool(recipe, images)
    taught, questioner, passed = mark_complete(recipe, samples[1].read(), "", pool), Questioner(pool), []
    while question := questioner.ask(taught, passed):
        assert pool.image_of[question.candidate] == 2
        passed.append(pool.place(question.candidate))
    assert passed and Questioner(CandidatePool(recipe, [])).ask(recipe) is None


def test_a_later_pool_reads_only_new_images_and_passes_over_broken_ones_and_copies(recipe, samples):
    def broken():
        raise OksaError("unreadable")

    first = CandidatePool(recipe, [PoolImage("a", samples[0].read, key="a")])
    images = [PoolImage("b", broken, key="b"), PoolImage("a", broken, key="a"), PoolImage("copy", samples[0].read)]
    later = CandidatePool(recipe, images, earlier=first)
    assert later.hashes == ["", *first.hashes * 2] and len(later.sightings) == len(first.sightings) > 0
