import pytest

from fairlearn_plugin.io import InputError, read_dataset


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        options = {"target": "hired", "sensitive": ["sex"], "note": notes.append} | options
        return read_dataset(path, **options)

    return read


@pytest.fixture
def refusal(read, notes):
    def refusal(content, **options):
        notes.clear()
        with pytest.raises(InputError) as caught:
            read(content, **options)
        assert str(caught.value).isprintable()
        assert not notes
        return str(caught.value)

    return refusal
