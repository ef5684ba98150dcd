import pytest

from sqlnb.formats import Examples, Hints


@pytest.fixture
def save(tmp_path):
    """Write a file of text or bytes under the test's folder, and return its path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """The (text, label) pairs in a file of the given content."""

    def read(content, name="data.csv", **options):
        return [example[:2] for example in Examples([save(name, content)], Hints(**options))]

    return read
