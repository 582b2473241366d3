"""Calls into the library, with its errors, warnings and threads as Python expects them."""

import ctypes
import json
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sklearn.exceptions import ConvergenceWarning

from kernmach._library import Handle, Status, encode, lib

T = TypeVar("T")
Options = Mapping[str, object]

_ERRORS: dict[int, type[Exception]] = {Status.SYSTEM: OSError, Status.MEMORY: MemoryError}
NOT_CONVERGED = "has not converged"


class KernmachWarning(UserWarning):
    """The result may not be what was meant."""


class _Listener(ctypes.Structure):
    _fields_ = (
        ("cancelled", ctypes.c_bool),
        ("verbose", ctypes.c_bool),
        ("warnings", ctypes.c_char * (1 << 16)),
    )


class Context(Handle):
    def __init__(self, threads: int, device: str = "cpu") -> None:
        self._listener = _Listener()
        super().__init__(lib.km_context_free, lib.km_context_create())
        lib.km_context_set_threads(self, threads)
        self.check(lib.km_context_set_device(self, encode(device)))
        lib.km_python_listen(self, ctypes.byref(self._listener))

    def check(self, status: int) -> None:
        if status:
            raise _ERRORS.get(status, ValueError)(lib.km_context_error(self).decode())

    def create(
        self, function: Any, free: Any, *arguments: object, borrowed: Sequence[object] = ()
    ) -> Handle:
        """Calls a function whose last argument gets a new handle."""
        pointer = ctypes.c_void_p()
        self.check(function(*arguments, ctypes.byref(pointer)))
        return Handle(free, pointer.value, borrowed)

    def report(self, function: Any, *arguments: object) -> dict[str, Any]:
        """The same for a report."""
        report = self.create(function, lib.km_report_free, *arguments)
        return dict(json.loads(lib.km_report_json(report, 17)))

    def options(self, given: Options) -> Handle:
        """True is a flag, None and False are left out, and a list repeats its option."""
        options = Handle(lib.km_options_free, lib.km_options_create())
        for name, values in given.items():
            for value in values if isinstance(values, list | tuple) else [values]:
                if value is not None and value is not False:
                    text = None if value is True else encode(str(value))
                    key = encode(name.replace("_", "-"))
                    self.check(lib.km_options_set(self, options, key, text))
        return options

    def run(
        self,
        work: Callable[[], T],
        *,
        brief: bool = False,
        verbose: bool = False,
        expected: Sequence[str] = (),
    ) -> T:
        """Does the work, and issues its warnings, but for those that hold an `expected` phrase."""
        listener = self._listener
        listener.verbose, listener.warnings = verbose, b""
        main = threading.main_thread()  # which is no longer alive in an atexit handler
        aside = not brief and threading.current_thread() is main and main.is_alive()
        result = self._run_aside(work) if aside else work()
        for text in listener.warnings.decode(errors="replace").splitlines():
            if not any(phrase in text for phrase in expected):
                category = ConvergenceWarning if NOT_CONVERGED in text else KernmachWarning
                warnings.warn(text, category, stacklevel=4)
        return result

    def _run_aside(self, work: Callable[[], T]) -> T:
        """Only the main thread takes signals, and only between calls, so it must do the waiting."""
        with ThreadPoolExecutor(1) as executor:
            try:
                outcome = executor.submit(work)
                outcome.exception()
            except BaseException:
                self._listener.cancelled = True
                _contexts.by_threads.clear()  # a second Ctrl-C may leave this one still in use
                raise
        return outcome.result()


class _Contexts(threading.local):
    """A context serves one caller at a time and owns threads, so a thread's models share it."""

    def __init__(self) -> None:
        self.by_threads: dict[tuple[int | None, str | None, str], Context] = {}


_contexts = _Contexts()


def context(n_jobs: int | None = None, device: str = "cpu") -> Context:
    """None and -1 take every core that OMP_NUM_THREADS allows, and -2 all but one."""
    key = n_jobs, os.environ.get("OMP_NUM_THREADS"), device
    if key not in _contexts.by_threads:
        if n_jobs == 0:
            raise ValueError("n_jobs may not be 0")
        if n_jobs is not None and n_jobs < 0:
            n_jobs = max(lib.km_context_threads(context()) + 1 + n_jobs, 1)
        _contexts.by_threads[key] = Context(n_jobs or 0, device)
    return _contexts.by_threads[key]
