"""How near a timeline's boundaries come to the arrivals and departures in a shot without cuts.

python -m benchmarks.events fixed-camera.mp4
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from vidcap.video.scenes.camera import track_camera
from vidcap.video.scenes.events import find_events

# Model-labelled from a contact sheet of one frame a second: when a person enters or is gone.
ARRIVALS = (6, 22.5, 50.5, 74.5, 92.5, 123.5)
DEPARTURES = (19.5, 44.5, 69.5, 86.5, 119.5, 135.5)
TOLERANCE_SECONDS = 2


def main(video: Path) -> None:
    spans = find_events(video)
    found = np.array([start for start, _ in spans[1:]])
    even = np.linspace(0, spans[-1][1], len(spans) + 1)[1:-1]
    labels = np.array([*ARRIVALS, *DEPARTURES])
    rows = []
    for name, boundaries in (("Timeline", found), ("As many, evenly spaced", even)):
        errors = np.abs(labels[:, None] - boundaries)
        hits = (errors.min(axis=1) <= TOLERANCE_SECONDS).sum()
        others = (errors.min(axis=0) > TOLERANCE_SECONDS).sum()
        rows.append(
            [name, f"{hits} of {len(labels)}", others, f"{errors.min(axis=1).mean():.1f} s"]
        )
    print_table(["Boundaries", f"Within {TOLERANCE_SECONDS} s", "Others", "Mean error"], rows)
    track = track_camera(video)
    print("The camera in each event:", *sorted({track.move(span) for span in spans}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
