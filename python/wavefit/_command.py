"""Runs the `wavefit` command, which holds every rule."""

import json
import os
import subprocess
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from typing import Any

PathLike = str | os.PathLike[str]
UNTRUSTED = 2


class Error(Exception):
    """The result cannot be trusted. The message is the command's."""


@cache
def executable() -> str:
    """The one that was installed with this package, whatever is on PATH."""
    for file in metadata.files("wavefit") or []:
        if file.name == "wavefit":
            return str(file.locate())
    raise Error("the `wavefit` command is missing from this installation: install the wheel again")


def run(command: str, paths: Iterable[PathLike], options: Mapping[str, object]) -> str:
    """An option such as `block_size=256` is `--block-size=256`. A list repeats it, and `flags` go to clang."""
    words = [executable(), command]
    # A name that starts with a dash is still a file.
    words += [os.path.join(".", path) if os.fspath(path).startswith("-") else os.fspath(path) for path in paths]
    for name, given in sorted(options.items(), key=lambda option: option[0] == "flags"):
        values = list(given) if isinstance(given, list | tuple) else [given]
        flag = "--" + name.replace("_", "-")
        if name == "flags":
            words += ["--", *map(str, values)]
        else:
            words += [
                flag if value is True else f"{flag}={value}"
                for value in values
                if value is not None and value is not False
            ]
    done = subprocess.run(
        words,
        capture_output=True,
        check=False,
        encoding="utf-8",
        errors="replace",
        env=environment(),
        stdin=subprocess.DEVNULL,
    )
    outcome(done.returncode, done.stderr)
    return done.stdout


def environment() -> dict[str, str]:
    return {**os.environ, "NO_COLOR": "1"}


def outcome(status: int, messages: str) -> None:
    """Raises the command's error, or gives its warnings."""
    if status not in range(UNTRUSTED):
        raise Error(messages.strip().removeprefix("error: "))
    for line in messages.splitlines():
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), stacklevel=5)


def run_json(command: str, paths: Iterable[PathLike], options: Mapping[str, object]) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(run(command, paths, {**options, "format": "json"}))
    return document
