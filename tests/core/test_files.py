import pytest

from newsprism.core.files import atomic_write


def test_readers_see_the_old_content_until_the_write_ends(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    with atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert {entry: entry.read_bytes() for entry in tmp_path.iterdir()} == {path: b"new"}


def test_a_failed_write_changes_nothing(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert {entry: entry.read_bytes() for entry in tmp_path.iterdir()} == {path: b"old"}


def test_a_missing_directory_is_reported_with_the_requested_path(tmp_path):
    path = tmp_path / "absent" / "file"
    with pytest.raises(FileNotFoundError) as raised, atomic_write(path):
        pass
    assert raised.value.filename == str(path)
