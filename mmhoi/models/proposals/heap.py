"""Making glibc's allocator suit a network on the CPU. All of it reaches the whole process."""

import ctypes
import platform

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
SHAPE_CHANGES_PER_TRIM = 8


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks.

    By default it returns each activation to the kernel, and faulting the pages back in takes a
    tenth of a forward pass.
    """
    if _LIBC:
        trim_threshold, mmap_max = -1, -4  # From malloc.h.
        _LIBC.mallopt(mmap_max, 0)
        _LIBC.mallopt(trim_threshold, 1 << 30)


class HeapTrimmer:
    """Inputs of changing shape leave holes among the kept blocks, which grow by gigabytes."""

    def __init__(self) -> None:
        self.shape: tuple[int, ...] = ()
        self.changes = 0

    def before(self, shape: tuple[int, ...]) -> None:
        """Now and then, give the holes back to the kernel."""
        self.changes += shape != self.shape
        self.shape = shape
        if _LIBC and self.changes == SHAPE_CHANGES_PER_TRIM:
            _LIBC.malloc_trim(0)
            self.changes = 0
