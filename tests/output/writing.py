"""Running the batch job as the commands do, with no model."""

import json

from vidcap.output.inputs import MEDIA_EXTENSIONS, Source
from vidcap.output.job import Job
from vidcap.results import Caption, Failure, Segment

IDENTITY = {"model": "tiny", "prompt": "Describe it."}


def captioned(source, text=None):
    clip, path = source
    text = f"this is {clip}" if text is None else text
    return Caption(clip, str(path), text, 2.0, "tiny", (Segment(0.0, 2.0, text),))


def failed(source):
    return Failure(source[0], str(source[1]), f"{source[1]}: is empty.")


def takes(source):
    """A result for each word in the file."""
    clip, path = source
    words = path.read_text().split()
    return [captioned((f"{clip}#{n}", path), word) for n, word in enumerate(words)]


def run(
    form,
    output,
    sources,
    make=captioned,
    identity=IDENTITY,
    several=False,
    gather=None,
    looks=None,
    redo=False,
    **flags,
):
    """Returns the ids that were not skipped. `make` gives one result or a list of them."""
    job = Job(
        ["-"], MEDIA_EXTENSIONS, format=form or (None if output else "text"), output=output, **flags
    )
    job.sources, job.several = [Source(*pair) for pair in sources], several or len(sources) > 1
    done = []

    def work(waiting):
        for source in waiting:
            done.append(source.id)
            made = make(source)
            yield made if isinstance(made, list) else [made]

    list(job.run(work, identity, "Working", "clips", redo=redo, looks=looks, gather=gather))
    return done


def copies(folder):
    found = sorted(folder.glob(".vidcap-replaced/*/*"))
    return {f"{file.parent.name}/{file.name}": file.read_text() for file in found}


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def review(path, **changes):
    """Edit a results file as the review page does: a text corrects that id, and None rejects it."""
    is_array = path.suffix == ".json"
    records = json.loads(path.read_text()) if is_array else lines_of(path)
    for record in (record for record in records if record["id"] in changes):
        if (text := changes[record["id"]]) is None:
            record["rejected"] = True
        else:
            record.setdefault("original", record["caption"])
            record["caption"] = text
    lines = "".join(f"{json.dumps(record)}\n" for record in records)
    path.write_text(json.dumps(records) if is_array else lines)
