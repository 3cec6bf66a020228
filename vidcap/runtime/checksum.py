"""The one checksum of bytes and of JSON values."""

import hashlib
import json
from typing import Any


def checksum(*parts: bytes | memoryview) -> str:
    """SHA-256 of the parts end to end, in hexadecimal."""
    whole = hashlib.sha256()
    for part in parts:
        whole.update(part)
    return whole.hexdigest()


def json_checksum(value: Any) -> str:
    return checksum(json.dumps(value, sort_keys=True).encode())
