import pytest
from metrics import accuracy


@pytest.fixture
def labels():
    yield [0, 1, 1]
    print("torn down")


@pytest.mark.parametrize("guess", [0, 1])
def test_accuracy(labels, guess):
    score = accuracy([guess] * 3, labels)
    assert score > 0.5
