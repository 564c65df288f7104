"""Compiles many configurations at once, each in a process of its own, since Triton's compiler may abort on one."""

import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import NamedTuple

from .. import Error
from . import _hooks
from ._compile import Compiled, Trial

# A kernel, or why it does not compile.
Outcome = Compiled | str
Say = Callable[[str], object]


class _Child(NamedTuple):
    at: int
    trial: Trial
    pid: int


def to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def reason(error: Exception) -> str:
    """One line. Triton's messages quote the source first, and end with the cause."""
    while isinstance(error.__cause__, Exception):
        error = error.__cause__
    lines = [line.strip() for line in str(error).splitlines() if line.strip(" ^")]
    return ": ".join([type(error).__name__, *lines[-1:]])


def compile_each(name: str, trials: Sequence[Callable[[], Trial]], workers: int | None, say: Say) -> list[Outcome]:
    """The outcomes are in the order of the trials, and each kernel has its estimate already."""
    if workers is not None and workers < 1:
        raise Error("`workers` is at least 1")
    _hooks.prepare_to_fork()
    outcomes: dict[int, Outcome] = {}
    for at, outcome in _as_they_finish(trials, workers or len(os.sched_getaffinity(0))):
        outcomes[at] = outcome
        say(f"wavefit: {name}: tried {len(outcomes)} of {len(trials)} configurations")
    return [outcomes[at] for at in range(len(trials))]


def _as_they_finish(trials: Sequence[Callable[[], Trial]], workers: int) -> Iterator[tuple[int, Outcome]]:
    children: dict[Connection, _Child] = {}

    def finish_some() -> Iterator[tuple[int, Outcome]]:
        ready = wait(list(children))
        for answer in [each for each in children if each in ready]:
            child = children.pop(answer)
            yield child.at, _outcome(child, answer)

    try:
        for at, prepare in enumerate(trials):
            if len(children) == workers:
                yield from finish_some()
            try:
                # A hook may change the arguments, so each trial is forked before the next is prepared.
                trial = prepare()
            except Error:
                raise
            except Exception as error:  # noqa: BLE001
                yield at, reason(error)
            else:
                answer, pid = _fork(trial)
                children[answer] = _Child(at, trial, pid)
        while children:
            yield from finish_some()
    finally:
        for child in children.values():
            with suppress(OSError):
                os.kill(child.pid, signal.SIGKILL)
                os.waitpid(child.pid, 0)


def _fork(trial: Trial) -> tuple[Connection, int]:
    answer, sender = Pipe(duplex=False)
    with sender:
        if pid := os.fork():
            return answer, pid
        try:
            with warnings.catch_warnings(record=True) as caught:
                found = _measured(trial)
            sender.send((found, [str(warning.message) for warning in caught]))
        finally:
            # The caller's handlers and buffers belong to the parent.
            os._exit(0)


def _measured(trial: Trial) -> Outcome | Error:
    try:
        compiled = trial.measure()
        _ = compiled.estimate
    except Error as error:
        return error
    except Exception as error:  # noqa: BLE001
        # Triton refuses a configuration with exceptions of many types.
        return reason(error)
    return compiled


def _outcome(child: _Child, answer: Connection) -> Outcome:
    found: Outcome | Error | None = None
    messages: list[str] = []
    with answer, suppress(EOFError, OSError):
        found, messages = answer.recv()
    status = os.waitstatus_to_exitcode(os.waitpid(child.pid, 0)[1])
    for message in messages:
        # Python then shows each once, and not once for each process.
        warnings.warn(message, stacklevel=1)
    if isinstance(found, Error):
        raise found
    if found is None:
        return f"the compiler crashed: {signal.strsignal(-status) if status < 0 else f'status {status}'}"
    return child.trial.adopt(found) if isinstance(found, Compiled) else found
