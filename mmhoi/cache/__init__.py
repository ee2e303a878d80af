from mmhoi.cache.store import Store, cache_root, digest

__all__ = ["Store", "cache_root", "digest"]
