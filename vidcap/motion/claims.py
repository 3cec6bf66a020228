"""What words claim of a motion besides its action: a direction, a side, a pace or a posture."""

import re
from functools import lru_cache

_ARM, _LEG = "(?:hand|arm|fist)", "(?:leg|foot|knee)"
# The words that claim each fact. Each word goes to the first fact that matches it.
_CLAIMS = {
    "left arm": rf"left {_ARM}",
    "right arm": rf"right {_ARM}",
    "both arms": rf"(?:both|two|their|his|her) {_ARM}s",
    "left leg": rf"left {_LEG}",
    "right leg": rf"right {_LEG}",
    "both legs": "both (?:legs|feet)",
    "one leg": f"one {_LEG}",
    "on the back": "on (?:the|their|his|her) back|face up",
    "face down": "face down|on (?:the|their|his|her) (?:stomach|belly|front)",
    "on one side": "on (?:one|the|their|his|her) side",
    "crouched": r"in a crouch|crouched|sneak\w*|creep\w*",
    "held": "holds a crouch",
    "counterclockwise": "(?:counter|anti)[ -]?clockwise",
    "clockwise": "clockwise",
    "circle": "(?<=a )circle|(?<=clockwise )circle|(?<=in )circles",
    "left": "left(?:wards?)?",
    "right": "right(?:wards?)?",
    "to and fro": r"(?<=walks )back and forth|(?<=walks )around",
    "forward": "forwards?",
    "backward": "backwards?|(?<=falls )back|(?<=steps )back",
    "straight": "straight(?: line)?",
    "in place": "in place|on the spot",
    "slow": "slowly|slow pace",
    "quick": "quickly|fast",
    "quarter turn": "90 degrees",
    "half turn": r"180 degrees|(?:(?<=turns )|(?<=turn )|(?<=turning ))around",
    "full turn": "360 degrees",
    "up and down": "(?:(?<=walks )|(?<=climbs ))up and down",
    "up": "(?:(?<=walks )|(?<=climbs )|(?<=steps ))up",
    "down": "(?:(?<=walks )|(?<=climbs )|(?<=steps )|(?<=jumps ))down",
    "floor": "(?:on|from|to) the (?:ground|floor)",
    "seat": "(?:on|from) a (?:chair|stool)",
    "airborne turn": "(?<=jumps )(?:up )?and (?:turns|spins)",
}
FACTS = [*_CLAIMS]
_CLAIM = re.compile(r"\b(?:" + "|".join(f"({words})" for words in _CLAIMS.values()) + r")\b")


@lru_cache(maxsize=4096)
def claims(words: tuple[str, ...]) -> tuple[str | None, ...]:
    """The fact, if any, that each word claims."""
    text = " ".join(words)
    found: list[str | None] = [None] * len(words)
    for match in _CLAIM.finditer(text):
        first = text.count(" ", 0, match.start())
        for index in range(first, first + match[0].count(" ") + 1):
            found[index] = FACTS[(match.lastindex or 0) - 1]
    return tuple(found)
