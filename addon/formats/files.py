"""Reading input, and writing output whole or not at all."""

import json
import os
import re
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import SwaykitError
from . import size_limits

# A draft has the time in its name. Blender adds an @ to the name of a file that it is writing.
_DRAFT = re.compile(r"\.swaykit-([0-9]+)-[0-9a-f]{8}\.(tmp|blend@?)")

# A draft of this age was left by a process that was killed. A younger one may be in use.
_ABANDONED_SECONDS = 3600


@contextmanager
def refusing(path: Path | str, action: str) -> Iterator[None]:
    """Tells an error of the system's as one that names the file."""
    try:
        yield
    except OSError as error:
        raise SwaykitError(f"{path}: cannot be {action}: {error.strerror}") from error


def read_bytes(path: Path, limit: size_limits.Limit = size_limits.MODEL_BYTES) -> bytes:
    with refusing(path, "read"), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        limit.check(size, path)
        data = file.read(size or limit.most + 1)  # A pipe tells no size.
    limit.check(len(data), path)
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f'"{key}" is given twice')
    return table


def _is_too_deep(data: Any) -> bool:
    level = [data]
    for _ in range(size_limits.NESTING.most):
        inner = (one.values() if type(one) is dict else one for one in level)
        level = [one for values in inner for one in values if type(one) in (dict, list)]
    return bool(level)


def parse_json(data: bytes, path: Path) -> Any:
    # Each value follows one of these. A value takes far more memory than its text.
    size_limits.JSON_VALUES.check(sum(map(data.count, (b",", b"[", b"{"))), path)
    with suppress(RecursionError):
        try:
            parsed = json.loads(data, object_pairs_hook=_without_repeats)
        except ValueError as error:
            raise SwaykitError(f"{path}: not valid JSON: {error}") from error
        if not (isinstance(parsed, dict | list) and _is_too_deep(parsed)):
            return parsed
    raise SwaykitError(
        f"{path}: has more than {size_limits.NESTING.most} {size_limits.NESTING.unit}"
    )


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path, size_limits.JSON_BYTES), path)


def json_text(data: Any, indent: int) -> bytes:
    """JSON as people lay it out: a list of numbers stays on one line."""
    text = json.dumps(data, indent=indent, ensure_ascii=False, allow_nan=False)
    # No string holds a line end, so this matches only real lists.
    numbers = re.compile(r"\[\n[-+.,\d\seE]+\]")
    text = numbers.sub(lambda found: f"[{' '.join(found[0][1:-1].split())}]", text)
    return f"{text}\n".encode(errors="backslashreplace")


def _quietly(action: Any, *arguments: Any) -> None:
    """Tidying up must not hide the error that called for it."""
    with suppress(OSError):
        action(*arguments)


class _Drafts(ExitStack):
    """Files beside those that they will replace. Closing removes what is left of them."""

    def __init__(self) -> None:
        super().__init__()
        self._folders: set[Path] = set()
        self._drafts: dict[Path, Path] = {}

    def _beside(self, path: Path, suffix: str = ".tmp") -> Path:
        spare = path.with_name(f".swaykit-{time.time():.0f}-{secrets.token_hex(4)}{suffix}")
        self.callback(_quietly, spare.unlink)
        return spare

    def _prepare(self, folder: Path) -> None:
        for new in reversed([one for one in (folder, *folder.parents) if not one.exists()]):
            new.mkdir(exist_ok=True)
            self.callback(_quietly, new.rmdir)  # It stays if it has files by then.
        for one in folder.glob(".swaykit-*"):
            draft = _DRAFT.fullmatch(one.name)
            if draft and time.time() - int(draft[1]) > _ABANDONED_SECONDS:
                _quietly(one.unlink)

    @contextmanager
    def draft(self, path: Path, suffix: str = ".tmp") -> Iterator[Path]:
        with refusing(path, "written"):
            if path.is_dir():
                raise SwaykitError(f"{path}: cannot be written: it is a folder")
            if path.parent not in self._folders:
                self._prepare(path.parent)
                self._folders.add(path.parent)
            draft = self._drafts[path] = self._beside(path, suffix)
            self.callback(_quietly, Path(f"{draft}@").unlink)
            yield draft
            # Some file systems tell only now that they are full.
            with draft.open("r+b") as file:
                os.fsync(file.fileno())

    def _kept(self, path: Path) -> Path | None:
        """A second name for a file, or a copy where the file system has none."""
        if not path.exists():
            return None
        try:
            os.link(path, kept := self._beside(path))
        except OSError:
            shutil.copy2(path, kept)
        return kept

    def put_in_place(self) -> None:
        """The first goes last. If one cannot, those before it are put back."""
        earlier = {}
        for path in list(self._drafts)[1:]:
            with refusing(path, "written"):
                earlier[path] = self._kept(path)
        with ExitStack() as undo:
            for path, draft in reversed(self._drafts.items()):
                with refusing(path, "written"):
                    draft.replace(path)
                if kept := earlier.get(path):
                    undo.callback(_quietly, kept.replace, path)
                elif path in earlier:
                    undo.callback(_quietly, path.unlink)
            undo.pop_all()


@contextmanager
def replacing(path: Path, suffix: str = ".tmp") -> Iterator[Path]:
    """A file to write beside `path`, which takes its place if the block ends without an error."""
    with _Drafts() as drafts:
        with drafts.draft(path, suffix) as draft:
            yield draft
        drafts.put_in_place()


def write_all(contents: dict[Path, bytes]) -> None:
    """All or none. The first goes last, so list a file before those that it names."""
    with _Drafts() as drafts:
        for path, data in contents.items():
            with drafts.draft(path) as draft:
                draft.write_bytes(data)
        drafts.put_in_place()


def refuse_overwriting(inputs: Collection[Path], outputs: Iterable[Path]) -> None:
    for output in filter(Path.exists, outputs if inputs else ()):
        if any(path.exists() and output.samefile(path) for path in inputs):
            raise SwaykitError(
                f"{output}: is an input, and is never changed; choose another output"
            )
