"""Reading input, and writing output whole or not at all."""

import json
import re
import secrets
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ..errors import SwaykitError


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SwaykitError(f"{path}: cannot be read: {error.strerror}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f'"{key}" is given twice')
    return table


def parse_json(data: bytes, path: Path) -> Any:
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise SwaykitError(f"{path}: not valid JSON: {error}") from error


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path), path)


def json_text(data: Any, indent: int) -> bytes:
    """JSON as people lay it out: a list of numbers stays on one line."""
    text = json.dumps(data, indent=indent, ensure_ascii=False, allow_nan=False)
    # No string holds a line end, so this matches only real lists.
    numbers = re.compile(r"\[\n[-+.,\d\seE]+\]")
    text = numbers.sub(lambda found: f"[{' '.join(found[0][1:-1].split())}]", text)
    return f"{text}\n".encode(errors="backslashreplace")


@contextmanager
def replacing(path: Path, suffix: str = ".tmp") -> Iterator[Path]:
    """A file to write beside `path`, which takes its place if the block ends without an error."""
    draft = path.with_name(f".swaykit-{secrets.token_hex(4)}{suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SwaykitError(f"{path}: cannot be written: {error.strerror}") from error


def write_all(contents: dict[Path, bytes]) -> None:
    """Write several files. None takes its place until all are written, and the first goes last."""
    with ExitStack() as stack:
        for path, data in contents.items():
            if path.is_dir():
                raise SwaykitError(f"{path}: cannot be written: it is a folder")
            draft = stack.enter_context(replacing(path))
            draft.write_bytes(data)


def refuse_overwriting(inputs: Collection[Path], outputs: Iterable[Path]) -> None:
    for output in filter(Path.exists, outputs if inputs else ()):
        if any(path.exists() and output.samefile(path) for path in inputs):
            raise SwaykitError(
                f"{output}: is an input, and is never changed; choose another output"
            )
