"""Tables that JSON keeps in other ways than as a list of records, as pandas and Arrow do."""

from collections.abc import Collection, Iterable
from typing import Any

from vidcap.corpus.config import Columns
from vidcap.corpus.fields import caption_keys, id_key
from vidcap.corpus.rows import Unreadable, is_file_name

Records = list[dict[str, Any]]

_MOST_COLUMNS = 100


def table_records(
    data: dict[str, Any], columns: Columns, wrappers: Collection[str]
) -> Records | None:
    """The table's records, if this is one. `wrappers` are keys that hold clips, and no column."""
    values = list(data.values())
    if isinstance(data.get("columns"), list) and isinstance(rows := data.get("data"), list):
        if not all(isinstance(row, list) for row in rows):
            return None
        return [dict(zip(map(str, data["columns"]), row, strict=False)) for row in rows]
    if _are_numbers(data) and set(map(type, values)) == {dict}:  # records by their row's number
        clip = values[0].get(columns.id or id_key({key: key for key in values[0]}))
        return values if is_file_name(clip) or _is_word(clip) else None
    if len(data) <= _MOST_COLUMNS and set(map(type, values)) in ({list}, {dict}):
        return _from_columns(data, columns, wrappers)
    return None


def _from_columns(
    data: dict[str, Any], columns: Columns, wrappers: Collection[str]
) -> Records | None:
    names = {key: key for key in data}
    is_pandas = all(isinstance(v, dict) and v and _are_numbers(v) for v in data.values())
    if not (is_pandas or caption_keys(names) or names.keys() & columns.captions):
        return None
    cells = {k: v if isinstance(v, dict) else dict(enumerate(v)) for k, v in data.items()}
    if any(isinstance(cell, dict) for column in cells.values() for cell in column.values()):
        return None
    index, has_id = next(iter(cells.values())), columns.id in names or id_key(names)
    if not has_id and (plural := id_key({key: key.removesuffix("s") for key in names})):
        cells[str(plural)[:-1]] = cells.pop(str(plural))
    elif not has_id:
        if names.keys() & wrappers or list in map(type, data.values()):
            return None
        if not _are_numbers(index):  # the clips are the table's index
            cells["id"] = {row: row for row in index}
    if any(column.keys() != index.keys() for column in cells.values()):
        raise Unreadable("has columns of different lengths. Give each a value for every row")
    return [{name: column[row] for name, column in cells.items()} for row in index]


def _are_numbers(keys: Iterable[Any]) -> bool:
    return all(str(key).isdecimal() for key in keys)


def _is_word(value: Any) -> bool:
    """One word, since a `name` of several is more likely a title than an id."""
    return isinstance(value, str) and len(value.split()) == 1 and not value.isdecimal()
