import torch

import vidcap
from tests.methods.performed import performed
from vidcap.runs.run import load_run


def test_a_run_learns_the_actions_and_their_times_from_captions_alone(job, motions, tmp_path):
    untimed = motions.with_name("untimed.toml")
    untimed.write_text(motions.read_text().replace("timings = 'timings.json'", ""))
    arguments = job("actions", epochs=25, learning_rate=0.02) | {"data": untimed}
    run = vidcap.train(**arguments, out=tmp_path / "run").run
    method = load_run(run, torch.device("cpu")).method
    (story,) = method.tell([performed({"walks": 80, "waves the right hand": 80})])
    walk, wave = (s for s in story.segments if s.end - s.start > 10)
    assert (walk.label, wave.label) == ("walk", "wave") and abs(wave.start - 40) <= 5
    assert "right" in [word for phrase in story.caption for word in phrase.words]
    assert method.model.calibration[2] != 0


def test_titles_alone_are_enough_to_train_on(job, motions, tmp_path):
    clips = sorted(motions.parent.glob("clips/train-*"))[:3]
    (tmp_path / "titles.csv").write_text(
        "id,split,caption\n" + "".join(f"{clip.stem},train,walk\n" for clip in clips)
    )
    entry = f"[datasets.own]\nmotions = '{clips[0].parent}'\ncaptions = 'titles.csv'\nfps = 20\n"
    (tmp_path / "data.toml").write_text(entry)
    arguments = job("actions", epochs=1) | {"data": tmp_path / "data.toml"}
    (result,) = vidcap.align(clips[0], model=vidcap.train(**arguments, out=tmp_path / "run").run)
    assert result.caption.startswith("a person ")
