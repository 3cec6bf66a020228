"""Features that another tool made."""

import h5py
import numpy as np
import pytest

import vidcap
from tests.tiny import LEARNS, SETTINGS
from vidcap.corpus.dataset import Clip
from vidcap.features.external import read_external


def test_an_hdf5_file_of_uneven_lengths_trains_and_evaluates(features, tmp_path):
    with h5py.File(features.with_name("theirs.hdf5"), "w") as file:
        for number, path in enumerate(sorted(features.parent.glob("features/*"))):
            file[f"{path.stem}.avi"] = np.load(path)[: 2 + number % 3, 0]
    features.write_text(features.read_text().replace("'features'", "'theirs.hdf5'"))
    run = vidcap.train(
        data=features, settings=SETTINGS["baseline"] | LEARNS, out=tmp_path / "r"
    ).run
    assert vidcap.evaluate(run, meteor=False).scores["BLEU-3"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(5), r"shape \(5,\)"),
        (np.full((2, 3), np.nan), "NaN"),
        (np.full((2, 3), 1e6), "beyond float16"),
        (np.array([{}, {}]), "cannot be read as an array"),
    ],
)
def test_bad_features_are_refused_by_cause(array, cause, tmp_path):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(vidcap.InputError, match=cause):
        read_external(Clip("a", tmp_path / "a.npy", (), "train"))
