import pytest

from oksa_tools.datasets import load_dataset
from oksa_tools.teaching import CandidatePool, PoolImage


@pytest.fixture(scope="package")
def samples(boards_folder):
    return load_dataset(boards_folder).samples


@pytest.fixture(scope="package")
def pool(recipe, samples):
    """It knows none of the images' labels."""
    return CandidatePool(recipe, [PoolImage.of(each.without_labels()) for each in samples])
