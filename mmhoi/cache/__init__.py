from mmhoi.cache.store import Store, as_json, cache_root, digest

__all__ = ["Store", "as_json", "cache_root", "digest"]
