"""Open-vocabulary human-object interaction detection for OpenMMLab."""

__version__ = "0.1.0"
