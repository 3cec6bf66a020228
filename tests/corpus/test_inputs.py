"""Files and folders into clips with distinct ids."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from vidcap.corpus.inputs import VIDEO_EXTENSIONS, find_inputs
from vidcap.features.parts import dataset_name


def ids(paths, **options):
    return [source.id for source in find_inputs(paths, VIDEO_EXTENSIONS, **options)]


def test_a_folder_is_walked_once_without_its_hidden_files(tmp_path):
    for name in "a.mp4 a.MOV ._a.mp4 .git/b.mp4 notes.txt x/a.mp4 x/-é[1]:2.mkv".split():  # noqa: SIM905
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "x" / "loop").symlink_to(tmp_path)
    assert ids([tmp_path]) == ["a.MOV", "a.mp4", "x/-é[1]:2", "x/a"]


def test_files_of_one_name_keep_enough_of_their_path(tmp_path):
    (listing := tmp_path / "list.txt").write_text("/v/dogs/1.mp4\r\n\r\n/v/2.mp4\r\n")
    assert ids([Path("/v/cats/1.mp4")], files_from=listing) == ["cats/1", "dogs/1", "2"]


names = st.sampled_from(["a", "b", "a.mp4", "a.avi", "a.mp4.mp4", "e\u0301.mp4", "%2F"])
paths = st.lists(names, min_size=1, max_size=3).map(lambda parts: Path("/absent", *parts))


@given(st.lists(paths, min_size=1, max_size=8, unique=True))
def test_every_file_has_one_id_of_its_own_and_one_shard(files):
    found = ids(files)
    assert len({dataset_name(clip) for clip in found}) == len(files)
    assert sorted(clip for i in range(3) for clip in ids(files, shard=(i, 3))) == sorted(found)
