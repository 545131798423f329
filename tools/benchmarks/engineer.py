"""A simulated engineer, who sees only what Oksa asks and answers from the labels."""

from msgspec import structs

from oksa_fastpath import Recipe
from oksa_fastpath.recipe.labels import Label
from oksa_fastpath.result import SOUND
from oksa_tools.datasets import Dataset, Sample
from oksa_tools.evaluation import match
from oksa_tools.studio.labels import best_fit
from oksa_tools.teaching import CandidatePool, PoolImage, Questioner, show


def answer_questions(recipe: Recipe, labelled: Dataset, count: int, seed: int) -> Recipe:
    """Return the recipe after so many answers. Each is one key: a class or sound, for the outline that Oksa offers."""
    pool = CandidatePool(recipe, [PoolImage.of(sample.without_labels()) for sample in labelled.samples])
    questioner = Questioner(pool, seed)
    for _ in range(count):
        if (question := questioner.ask(recipe)) is None:
            break
        sample, offered = labelled.samples[pool.image_of[question.candidate]], pool.sightings[question.candidate].label
        answer = structs.replace(offered, class_name=_truth(sample, offered))
        recipe = show(recipe, sample.read(), sample.address.name, answer, pool).recipe
    return recipe


def _truth(sample: Sample, offered: Label) -> str:
    labels = sample.labels or []
    best = best_fit(offered.bbox, [label.bbox for label in labels])
    on_target = best is not None and match(labels, [offered], sample.size()).on_target[0]
    return labels[best].class_name if on_target and best is not None else SOUND
