"""The tokens that published caption scores are computed on, without Java.

pycocoevalcap lower-cases with Stanford's Penn Treebank tokeniser and then drops punctuation. That
tokeniser takes the longest match among its rules at each position, and so does this one.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

TOKENIZER = "Penn Treebank, lower-cased, without punctuation (as pycocoevalcap)"

_FUSED = {
    "cannot": ("can", "not"),
    "gimme": ("gim", "me"),
    "gonna": ("gon", "na"),
    "gotta": ("got", "ta"),
    "lemme": ("lem", "me"),
    "wanna": ("wan", "na"),
}
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_SPELLINGS = {**_BRACKETS, "£": "#", "€": "$", "¢": "cents", "¼": "1/4", "½": "1/2", "¾": "3/4"}
_READABLE = {token: bracket for bracket, token in _BRACKETS.items()}
_BRACKET_TOKEN = re.compile("|".join(_READABLE))
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&nbsp;": " "}
_ENTITY = re.compile("|".join(_ENTITIES))
_TYPOGRAPHY = str.maketrans("\u2019\u2018\u0092\u0091", "'`'`", "\u00ad")

_ABBREVIATIONS = (
    "jan feb mar apr jun jul aug sept? oct nov dec mon tues? wed thu thurs fri "
    "ala ariz calif colo conn ct dak fla ga ind kans? ky md mich minn mo mont neb nev okla penn "
    "tenn va vt wisc? wyo (?-i:A)z (?-i:A)rk (?-i:D)el (?-i:I)ll (?-i:L)a (?-i:M)[ai]ss "
    "(?-i:O)re (?-i:P)a (?-i:T)ex (?-i:W)ash inc cos? corp pp?t[ye]s? ltd plc rt dept assn univ "
    r"intl sys tel est ext sq jr sr bros (?:ed|ph)\.d blvd rd esq etc al seq bldg"
)
_TITLES = (
    "mrs? ms drs? profs? sens? reps? attys? lt col gen messrs govs? adm rev maj sgt cpl pvt capt "
    "ste? ave pres lieut hon brig co?mdr pfc spc supts? det mme mlle vs alex wm jos cie cf mt ft ph"
)
# `\w` leaves out combining marks, without which Indic, Arabic, Hebrew and Thai words fall apart.
_MARKS = "".join(chr(c) for c in range(0x300, 0x1100) if unicodedata.category(chr(c))[0] == "M")
_LETTER = rf"(?:[^\W\d_²³¹¼-¾\U00010000-\U0010ffff]|[{_MARKS}])"
_ALNUM = rf"(?:{_LETTER}|\d)"
_WORD = rf"{_LETTER}{_ALNUM}*(?:[.!?]{_LETTER}{_ALNUM}*)*"
_PART = rf"(?:[dDoOlL]['`]{_ALNUM})?{_ALNUM}+"
_INITIALS = r"[A-Za-z](?:\.[A-Za-z])"
_SLASHED = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
_CLITIC = r"'(?i:[msd]|re|ve|ll)"
_FILE_TYPES = "bmp|docx?|exe|gif|html?|jpe?g|mov|mp3|pdf|png|ppt|txt|wav|xml|zip"
_URL_TAIL = r"""[^"<>|()]+[^"<>|.!?(){},-]"""

# Group 1 is the token. What follows it must be there, and counts towards the longest match.
_RULES = tuple(
    re.compile(rule)
    for rule in (
        r"(</?[A-Za-z][\w:.-]*/?>)",
        rf"({_WORD}){_CLITIC}",
        r"([A-Za-z]*[A-MO-Za-mo-z])(?i:n['`]t)",
        rf"({_WORD})",
        r"((?i:'n'|'n$|[ldj]'|(?:dunkin|somethin|ol)'|'em|'[2-9]0s|'till?|'cause))",
        r"((?i:c'mon|e'er|s'mores|ev'ry|li'l|nat'l))",
        rf"([A-HJ-XZn]['`]{_LETTER}{{2,}})",
        rf"({_LETTER}+[aeiouyAEIOUY]['`][aeiouA-Z]{_LETTER}*)",
        rf"([yY]'){_LETTER}",
        r"('[tT])(?i:is|was)",
        r"('\d\d)$",
        rf"(https?://{_URL_TAIL})",
        rf"((?:www\.(?:[\w-]+\.)+[A-Za-z]{{2,4}}|(?:[a-z]+\.)+(?:com|net|org|edu))(?:/{_URL_TAIL})?)",
        r"""([A-Za-z0-9][^"<>|(){}]*@(?:[^"<>|(){}.]+\.)*[^"<>|(){}.]+)""",
        rf"(@[A-Za-z_][A-Za-z_0-9]*|#{_LETTER}+)",
        rf"({_CLITIC})(?:[^A-Za-z]|$)",
        r"((?i:n['`]t))",
        r"(\d{1,2}[-/]\d{1,2}[-/]\d{2,4})",
        r"([-+]?(?:\d*(?:[.:,]\d+)+|\d+))",
        r"((?:\d{1,4}-)?\d{1,4}/\d{1,4})",
        r"((?i:-[lr][rsc]b-|c\+\+|[cf]#))",
        r"([A-Z]*\$)",
        rf"((?i:{_ABBREVIATIONS.replace(' ', '|')})\.).?.?",
        rf"((?i:{_TITLES.replace(' ', '|')})\.)",
        rf"({_INITIALS}*\.)",
        rf"([A-Za-z0-9][A-Za-z0-9.,]*(?:-(?:{_INITIALS}+\.|[A-Za-z0-9]+))+)",
        rf"({_PART}(?:[-_\u2010\u2011]{_PART})*)",
        r"([A-Z]+(?:[+&][A-Z]+)+)",
        rf"((?:{_WORD}|{_PART}(?:-{_PART})*)\.)[,;:]",
        rf"({_ALNUM}+(?:\.{_ALNUM}+)*\.(?:{_FILE_TYPES}))(?:[.?!,]|$)",
        rf"({_SLASHED}(?:/{_SLASHED}){{1,2}})",
        r"([<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])(?:[^A-Za-z0-9]|$)",
        r"([?!]+|\*+|_+|#+|@+|-+|\.{3,}|<<|>>|''|``)",
        r"(.)",
    )
)
_DROPPED = re.compile(r"""[.,;:?!]|\.{3,}|-{1,4}|['`"]+|[«»\u2010-\u201f\u2026\u2039\u203a]""")
_NUMBERED = re.compile(r"(?i)\b((?:ca|figs?|prop|nos?|art|pp|op)\.)(?= ?\d)")
# No word is this long, and the rules take quadratic time on a run without spaces.
_LONGEST_RUN = 200


def tokenize(text: str) -> list[str]:
    """Lower-case words, with clitics split off ("man 's", "is n't") and punctuation dropped."""
    if text.isascii() and text.replace(" ", "").isalpha():
        words = text.lower().split()
        if _FUSED.keys().isdisjoint(words):
            return words
    if "&" in text:
        text = _ENTITY.sub(lambda match: _ENTITIES[match[0]], text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
    tokens: list[str] = []
    for place, piece in enumerate(_NUMBERED.split(text) if "." in text[:-1] else [text]):
        if place % 2:  # "No. 5" keeps its full stop, and "say no." does not
            tokens.append(piece.lower())
        else:
            for run in piece.split():
                tokens += _split_run(run)
    return tokens


@lru_cache(maxsize=1 << 16)
def _split_run(run: str) -> tuple[str, ...]:
    """The tokens of a run of characters that holds no space."""
    if run.isascii() and run.isalpha():
        return _FUSED.get(run.lower(), (run.lower(),))
    tokens: list[str] = []
    position = 0
    while position < len(run):
        matches = (rule.match(run, position, position + _LONGEST_RUN) for rule in _RULES)
        longest = max(filter(None, matches), key=lambda match: match.end())
        position = longest.end(1)
        token = longest[1].lower()
        if not _is_dropped(token):
            token = token.replace("(", "-lrb-").replace(")", "-rrb-").replace("n`t", "n't")
            tokens += _FUSED.get(token, (_SPELLINGS.get(token, token),))
    return tuple(tokens)


def _is_dropped(token: str) -> bool:
    if _DROPPED.fullmatch(token):
        return True
    is_invisible = unicodedata.category(token[0])[0] in "CM"
    return len(token) == 1 and (is_invisible or token > "\uffff")


def detokenize(tokens: Sequence[str]) -> str:
    """Join tokens as people write, so that `tokenize` gives them back."""
    words: list[str] = []
    last: list[str] = []  # the tokens of the last word
    for token in tokens:
        word = _BRACKET_TOKEN.sub(lambda match: _READABLE[match[0]], token)
        if tokenize(word) != [token] and tokenize(word.upper()) == [token]:
            word = word.upper()  # "at&t" is one token only in capitals
        if words and _attaches(words[-1], word) and tokenize(words[-1] + word) == [*last, token]:
            words[-1] += word
            last.append(token)
        else:
            words.append(word)
            last = [token]
    return " ".join(words)


def _attaches(left: str, right: str) -> bool:
    return bool(
        re.fullmatch(rf"{_CLITIC}|n't|[)\]}}%]|[?!]+", right)
        or re.fullmatch(r"[(\[{$]+|[(\[{]*(?:y'|'t)", left)
        or left + right in _FUSED
    )
