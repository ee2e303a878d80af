"""Writing mmhoi's own interaction file."""

import gzip
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from mmhoi.data.files import atomic_write

_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY


def write_interactions(path: str | Path, records: Iterable[Mapping[str, Any]]) -> None:
    """Write one record a line, gzipped if `path` ends in .gz. The file appears once it is whole."""
    zipped = Path(path).suffix.lower() == ".gz"
    opener: Any = partial(gzip.open, compresslevel=4) if zipped else open
    with atomic_write(path) as temporary, opener(temporary, "wb") as file:
        for record in records:
            file.write(orjson.dumps(record, option=_OPTIONS))
