"""Which review holds for a new result. It belongs to what the input shows, and not to its name."""

from vidcap.output.ledger import Ledger, is_at
from vidcap.output.records import ResultRecord
from vidcap.runtime.fingerprint import MOST_DIFFERENT_BITS
from vidcap.runtime.terminal import log

# What encoding a video anew may do to its length, and to a colour from 0 to 255.
_MOST_SECONDS, _MOST_LEVELS = 0.25, 20


def with_review(record: ResultRecord, ledger: Ledger) -> ResultRecord:
    """The result, with what a person made of the same bytes or of another encoding of them."""
    if record.is_failure:
        return record
    same = ledger.of_content(record)
    earlier = [*ledger.made(record.input_id).values()]
    if same and (same.is_reviewed or same.id != record.id or same in earlier):
        return record.reviewed_as(same)
    earlier = earlier if earlier and is_at(earlier[0], record.place) else []
    earlier.sort(key=lambda old: old.id != record.id)  # a take may have moved up
    for old in (*earlier, *ledger.reviewed_namesakes(record)):
        if _shows_the_same(old, record):
            if old.is_reviewed:
                log.info("%s looks like a clip that was reviewed, and gets that review.", record.id)
            return record.reviewed_as(old)
    if any(old.is_reviewed and old.id == record.id for old in earlier):
        log.warning("%s has changed since it was reviewed, so review it again.", record.id)
    return record


def _shows_the_same(old: ResultRecord, new: ResultRecord) -> bool:
    one, other = old.source.get("looks"), new.source.get("looks")
    if one and other:
        # The hash of blurred pictures is mostly noise, and in doubt a rejected clip stays out.
        is_alike = _look_alike(one, other, by_colour_alone=old.rejected and old.id == new.id)
        return is_alike and abs(_seconds(old) - _seconds(new)) <= _MOST_SECONDS
    if old.id != new.id:
        return False
    # Release 0.1.0 knew an input by its name alone. Otherwise the model's results have to tell.
    said = [(r.unreviewed().fields["caption"], _seconds(r)) for r in (old, new)]
    return "digest" not in old.source or said[0] == said[1]


def _look_alike(one: str, other: str, by_colour_alone: bool) -> bool:
    """A video has a perceptual hash, a colon and some colours. A take has an exact hash."""
    (bits, _, colours), (other_bits, _, other_colours) = one.partition(":"), other.partition(":")
    if not (colours and other_colours):
        return one == other
    share = (int(bits, 16) ^ int(other_bits, 16)).bit_count() / (4 * len(bits))
    levels = zip(bytes.fromhex(colours), bytes.fromhex(other_colours), strict=False)
    has_same_shapes = by_colour_alone or share <= MOST_DIFFERENT_BITS
    return has_same_shapes and all(abs(a - b) <= _MOST_LEVELS for a, b in levels)


def _seconds(record: ResultRecord) -> float:
    return float(record.fields.get("duration", 0))
