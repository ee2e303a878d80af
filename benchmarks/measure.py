"""Clocks and memory gauges."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

RSS_UNITS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


class Timing(NamedTuple):
    """One row of results: `seconds` for each `per`."""

    seconds: float
    per: str
    notes: str = ""
    peak_mb: float = 0


def now() -> float:
    """The time, once the GPU has done what it was given."""
    if cuda := _cuda_in_use():
        cuda.synchronize()
    return time.perf_counter()


def median_interval(times: Sequence[float]) -> float:
    """Between the ends of some steps. So the first step, which warms up, does not count."""
    return statistics.median(later - earlier for earlier, later in pairwise(times))


def time_command(*arguments: Any) -> Timing:
    """One run of `mmhoi`, from the interpreter's start to its exit."""
    command = [sys.executable, "-m", "mmhoi", *map(str, arguments)]
    start = now()
    pid = os.posix_spawn(
        sys.executable,
        command,
        os.environ,
        file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)],
    )
    _, status, usage = os.wait4(pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Timing(now() - start, "run", peak_mb=usage.ru_maxrss / RSS_UNITS_PER_MB)


def with_peak_memory(case: Callable[[Any], Timing], inputs: Any) -> Timing:
    """Run a case, and add this process's peak unless it timed another's."""
    timing = case(inputs)
    if cuda := _cuda_in_use():
        on_gpu = f"{cuda.max_memory_allocated() / 1e6:.0f} MB on {cuda.get_device_name()}"
        timing = timing._replace(notes=f"{timing.notes}; {on_gpu}".removeprefix("; "))
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RSS_UNITS_PER_MB
    return timing._replace(peak_mb=timing.peak_mb or own)


def _cuda_in_use() -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None
