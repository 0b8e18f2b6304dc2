"""Starts a process for work that live streams must not wait behind."""

import os
import signal
from collections.abc import Callable
from multiprocessing import get_context, resource_tracker
from multiprocessing.process import BaseProcess

_NICENESS = 10


def in_background(work: Callable[..., object], *arguments: object) -> BaseProcess:
    """At a low priority, and deaf to Ctrl-C: it is for this process to end it, as it exits.

    The program's main module must be safe to import.
    """
    process = get_context("spawn").Process(target=work, args=arguments, daemon=True)
    if os.name != "posix":
        process.start()
        return process
    # A child inherits the mask from its first instant. Starting the tracker would lift it.
    resource_tracker.ensure_running()
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)
    assert process.pid is not None
    os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)
    return process
