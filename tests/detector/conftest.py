import pytest
from detector.corpus import corpus, train


@pytest.fixture(scope="session")
def training():
    return corpus(210)


@pytest.fixture(scope="session")
def unseen():
    return corpus(60, seed=1)


@pytest.fixture(scope="session")
def trained(training):
    """Both experts, both kinds of edges, and nothing for history to learn."""
    return train(training, horizons=(1, 24), jobs=1)


@pytest.fixture(scope="session")
def remembering():
    """Only the accounts tell the labels apart."""
    return train(corpus(slowdown=1, loyalty=0.2), horizons=(24,), jobs=1)
