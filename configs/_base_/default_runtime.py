default_scope = "mmhoi"
custom_imports = dict(imports=["mmhoi.registry"])
runner_type = "HOIRunner"

# Keep the frozen detector's results for this many augmented views of each training photo, and
# train on those in turn. 0 runs the detector on a fresh view every time.
cached_views = 0
# Under a split by object, accept a detector that was fine-tuned on the unseen objects.
allow_detector_leak = False

default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50),
    checkpoint=dict(type="SafeCheckpointHook"),
    iter_seed=dict(type="IterSeedHook"),
    visualization=dict(type="HOIVisualizationHook", out_dir=None, draw=False),
)
visualizer = dict(type="HOIVisualizer", vis_backends=[dict(type="LocalVisBackend")])
env_cfg = dict(
    mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0), dist_cfg=dict(backend="nccl")
)
randomness = dict(seed=0)
log_level = "INFO"
load_from = None
resume = False
