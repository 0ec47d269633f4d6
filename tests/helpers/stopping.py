"""Stops a process at one of the moments at which it changes a folder. It needs no bpy."""

import errno
import itertools
import os
import signal
import sys

CHANGES = ("open", "os.mkdir", "os.link", "os.rename", "os.remove")


def limit_files(size):
    """No file can grow past this size, as on a full disk. None lifts the limit."""
    import resource

    most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    resource.setrlimit(resource.RLIMIT_FSIZE, (most if size is None else size, most))


def stop_at(number, folder, how):
    """For the rest of the process's life. Returns a list, which has an entry once it has struck."""
    count, struck = itertools.count(), []

    def watch(event, arguments):
        if event not in CHANGES or not str(arguments[0]).startswith(str(folder)):
            return
        if (event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)) and next(count) == number:
            struck.append(event)
            if how == "killed":
                os.kill(os.getpid(), signal.SIGKILL)
            elif how == "full":
                limit_files(16)
            else:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.addaudithook(watch)
    return struck
