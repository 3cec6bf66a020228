import pytest

from vidcap.motion.files import read_motions


@pytest.fixture
def read_all(tmp_path):
    """`read_all(content, name, **options)`: the motions of a file with that content."""

    def read(content, name="take.bvh", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_motions(path, **options)

    return read
