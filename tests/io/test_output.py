import os

import pytest

from enose.errors import InputError
from enose.io.output import check_free


@pytest.mark.parametrize("name", ["notes/model.json", "notes/new/model.json"])
def test_a_file_in_place_of_a_folder_is_refused_before_the_work(tmp_path, name):
    (tmp_path / "notes").touch()
    with pytest.raises(InputError, match="notes is a file"):
        check_free(tmp_path / name, force=True)


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(tmp_path, monkeypatch):
    check_free(tmp_path / "new" / "model.json", force=False)
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path)  # root may write anywhere
    with pytest.raises(InputError, match=f"{tmp_path.name} cannot be written"):
        check_free(tmp_path / "new" / "model.json", force=False)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_force_does_not_replace_a_pipe_with_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="a device or a pipe"):
        check_free(tmp_path / "pipe", force=True)
