"""These helpers run Swaykit's command line, in this process or in a new one."""

import os
import subprocess
import tempfile
from contextlib import contextmanager, redirect_stderr, redirect_stdout

from outside import run_python

from swaykit.addon import cli


@contextmanager
def _captured(descriptor, redirect):
    """Yield a file that gets all that Python, or Blender's C code, writes to one stream."""
    original = os.dup(descriptor)
    with tempfile.TemporaryFile("w+") as file:
        os.dup2(file.fileno(), descriptor)
        try:
            with open(descriptor, "w", closefd=False) as stream, redirect(stream):
                yield file
        finally:
            os.dup2(original, descriptor)
            os.close(original)


def _text_of(file):
    file.seek(0)
    return file.read()


def swaykit(*arguments):
    """Run a command in this process, as `blender --command swaykit` does, and return its result.

    The test needs the `scene` fixture. The command replaces the open file.
    """
    arguments = list(map(str, arguments))
    with _captured(1, redirect_stdout) as out, _captured(2, redirect_stderr) as err:
        code = cli.run(arguments)
        return subprocess.CompletedProcess(arguments, code, _text_of(out), _text_of(err))


def swaykit_process(*arguments):
    """Run the `swaykit` program in a new process, which takes a second to load bpy."""
    code = "import sys; from swaykit.addon.cli import main; sys.exit(main())"
    return run_python(code, *arguments)
