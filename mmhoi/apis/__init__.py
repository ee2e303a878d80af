"""What the commands do, for use from Python. Each name is imported when first used."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmhoi.apis.inferencer import HOIInferencer

__all__ = ["HOIInferencer"]


def __getattr__(name: str) -> Any:
    if name != "HOIInferencer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from mmhoi.apis.inferencer import HOIInferencer

    return HOIInferencer
