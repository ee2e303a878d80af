"""Waiting for a module's import."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


class _ImportHook:
    """A finder that runs one module's body inside a context manager."""

    def __init__(self, name: str, context: Callable[[ModuleType], AbstractContextManager]) -> None:
        self.name = name
        self.context = context

    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == self.name else None
        if spec is not None:
            spec.loader.exec_module = partial(self._execute, spec.loader.exec_module)
        return spec

    def _execute(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        with self.context(module):
            execute(module)


def around_import(name: str, context: Callable[[ModuleType], AbstractContextManager]) -> None:
    sys.meta_path.insert(0, _ImportHook(name, context))


def after_import(name: str, mend: Callable[[Any], None]) -> None:
    @contextmanager
    def then_mend(module: ModuleType) -> Iterator[None]:
        yield
        mend(module)

    if name in sys.modules:
        mend(sys.modules[name])
    else:
        around_import(name, then_mend)
