"""This module reads input files, and writes output files whole or not at all.

Output first goes to a draft, a hidden file beside its destination, which is then renamed.
"""

import json
import os
import re
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import Problem, SwaykitError
from .size_limits import JSON_BYTES, JSON_VALUES, MODEL_BYTES, NESTING, Limit

Json = dict[str, Any]
"""A `Json` is a JSON object, such as a glTF node or a schema."""

# A draft has the time in its name. Blender adds an @ to the name of a file that it is writing.
_DRAFT = re.compile(r"\.swaykit-([0-9]+)-[0-9a-f]{8}\.(tmp|blend@?)")

# A draft of this age was left by a process that was killed. A younger one may be in use.
_ABANDONED_SECONDS = 3600


@contextmanager
def reporting_os_errors(path: Path | str, action: str) -> Iterator[None]:
    """Turn an `OSError` in the `with` body into a `SwaykitError` about the file at `path`.

    `action` is a word such as "written", which completes the message "<path>: cannot be ...".
    In place of a path there may be words, such as "The temporary folder".
    """
    try:
        yield
    except OSError as error:
        code = "cannot-read" if action == "read" else "cannot-write"
        problem = Problem.file_error(code, path, f"cannot be {action}: {error.strerror}")
        fault = problem if isinstance(path, Path) else str(problem)
        raise SwaykitError(fault, code=code) from error


def read_bytes(path: Path, limit: Limit = MODEL_BYTES) -> bytes:
    """Return a file's contents, or raise a user's error if it is unreadable or too large."""
    with reporting_os_errors(path, "read"), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        limit.check(size, path)
        data = file.read(size or limit.most + 1)  # A pipe reports a size of 0.
    limit.check(len(data), path)
    return data


def _without_repeats(pairs: list[tuple[str, object]]) -> Json:
    """Build a JSON object from its pairs, and raise `ValueError` if a key is given twice."""
    table = dict(pairs)
    if len(table) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f'"{key}" is given twice')
    return table


def _is_too_deep(data: Json | list[object]) -> bool:
    """Return whether JSON objects and lists are nested more deeply than the limit."""
    level: list[Iterable[object]] = [data]
    for _ in range(NESTING.most):
        contents = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in contents for item in items if isinstance(item, (dict, list))]
    return bool(level)


def parse_json(data: bytes, path: Path) -> Any:
    """Parse JSON that was read from `path`, and refuse too many values or too much nesting."""
    # A parsed value takes far more memory than its text, so the values are counted before parsing.
    # Each value follows a comma or an opening bracket.
    JSON_VALUES.check(sum(map(data.count, (b",", b"[", b"{"))), path)
    with suppress(RecursionError):
        try:
            parsed = json.loads(data, object_pairs_hook=_without_repeats)
        except ValueError as error:
            problem = Problem.file_error("invalid-json", path, f"not valid JSON: {error}")
            raise SwaykitError(problem) from error
        if not (isinstance(parsed, dict | list) and _is_too_deep(parsed)):
            return parsed
    fault = f"has more than {NESTING.most} {NESTING.unit}"
    raise SwaykitError(Problem.file_error("size-limit", path, fault))


def read_json(path: Path) -> object:
    return parse_json(read_bytes(path, JSON_BYTES), path)


def json_text(data: object, indent: int) -> bytes:
    """Encode data as indented JSON in which each list of numbers stays on one line."""
    text = json.dumps(data, indent=indent, ensure_ascii=False, allow_nan=False)
    # JSON escapes the line ends in strings, so this pattern cannot match inside a string.
    numbers = re.compile(r"\[\n[-+.,\d\seE]+\]")
    text = numbers.sub(lambda match: f"[{' '.join(match[0][1:-1].split())}]", text)
    return f"{text}\n".encode(errors="backslashreplace")


def _quietly(action: Callable[..., object], *arguments: Path) -> None:
    """Run a cleanup step and ignore its `OSError`, which would hide the error that led to it."""
    with suppress(OSError):
        action(*arguments)


class _Drafts(ExitStack):
    """A `_Drafts` tracks temporary files that will replace outputs, and deletes any left over."""

    def __init__(self) -> None:
        super().__init__()
        self._folders: set[Path] = set()
        self._drafts: dict[Path, Path] = {}

    def _temporary_path(self, path: Path, suffix: str = ".tmp") -> Path:
        """Return an unused path in the same folder as `path`, whose file is deleted on exit."""
        spare = path.with_name(f".swaykit-{time.time():.0f}-{secrets.token_hex(4)}{suffix}")
        self.callback(_quietly, spare.unlink)
        return spare

    def _prepare(self, folder: Path) -> None:
        """Create an output folder if it is missing, and delete abandoned drafts in it."""
        for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            missing.mkdir(exist_ok=True)
            self.callback(_quietly, missing.rmdir)  # The folder stays if it has files by then.
        for path in folder.glob(".swaykit-*"):
            draft = _DRAFT.fullmatch(path.name)
            if draft and time.time() - int(draft[1]) > _ABANDONED_SECONDS:
                _quietly(path.unlink)

    @contextmanager
    def draft(self, path: Path, suffix: str = ".tmp") -> Iterator[Path]:
        """Yield a temporary path, to which the caller writes the new contents of `path`.

        The temporary file is flushed to disk when the `with` body ends. It replaces `path` only in
        `commit`.
        """
        with reporting_os_errors(path, "written"):
            if path.is_dir():
                fault = "cannot be written: it is a folder"
                raise SwaykitError(Problem.file_error("cannot-write", path, fault))
            if path.parent not in self._folders:
                self._prepare(path.parent)
                self._folders.add(path.parent)
            draft = self._drafts[path] = self._temporary_path(path, suffix)
            self.callback(_quietly, Path(f"{draft}@").unlink)
            yield draft
            # Some file systems report that they are full only at the sync.
            with draft.open("r+b") as file:
                os.fsync(file.fileno())

    def _backup(self, path: Path) -> Path | None:
        """Back up a file that exists, as a hard link or else as a copy, and return the backup."""
        if not path.exists():
            return None
        try:
            os.link(path, backup := self._temporary_path(path))
        except OSError:
            shutil.copy2(path, backup)
        return backup

    def commit(self) -> None:
        """Replace each output file with its draft, starting with the draft that was made last.

        If a rename fails, the outputs that were already replaced are put back as they were.
        """
        backups = {}
        for path in list(self._drafts)[1:]:
            with reporting_os_errors(path, "written"):
                backups[path] = self._backup(path)
        with ExitStack() as undo:
            for path, draft in reversed(self._drafts.items()):
                with reporting_os_errors(path, "written"):
                    draft.replace(path)
                if backup := backups.get(path):
                    undo.callback(_quietly, backup.replace, path)
                elif path in backups:
                    undo.callback(_quietly, path.unlink)
            undo.pop_all()


@contextmanager
def replacing(path: Path, suffix: str = ".tmp") -> Iterator[Path]:
    """Yield a temporary path whose file replaces `path` if the `with` body raises no error."""
    with _Drafts() as drafts:
        with drafts.draft(path, suffix) as draft:
            yield draft
        drafts.commit()


def changed(contents: dict[Path, bytes]) -> dict[Path, bytes]:
    """Return those of the files that do not already have these contents."""

    def is_current(path: Path, data: bytes) -> bool:
        with suppress(OSError):
            return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data
        return False

    return {path: data for path, data in contents.items() if not is_current(path, data)}


def write_all(contents: dict[Path, bytes]) -> None:
    """Write all of the files or none of them.

    The first file is replaced last, so list a file before the files that it refers to.
    """
    with _Drafts() as drafts:
        for path, data in contents.items():
            with drafts.draft(path) as draft:
                draft.write_bytes(data)
        drafts.commit()


def refuse_overwriting(inputs: Collection[Path], outputs: Iterable[Path]) -> None:
    """Raise an error if any output path is the same file as one of the inputs."""
    for output in filter(Path.exists, outputs if inputs else ()):
        if any(path.exists() and output.samefile(path) for path in inputs):
            fault = "is an input, and is never changed; choose another output"
            raise SwaykitError(Problem.file_error("output-is-input", output, fault))
