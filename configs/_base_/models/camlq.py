# All of the model but its detector. MMEngine refuses two bases that both set `model`.
camlq = dict(
    type="CaMLQ",
    selector=dict(type="PairSelector", score_thr=0.2, min_instances=3, max_instances=15),
    encoder=dict(type="PairQueryEncoder", channels=256, out_channels=384, num_layers=2),
    memory=dict(type="WindowAttentionMemory", channels=256, window_size=8),
    head=dict(type="LocalityAwareHOIHead", num_layers=2, classifier=dict(type="LinearClassifier")),
    loss_hard=dict(type="PairFocalLoss", alpha=0.5, gamma=0.1),
    loss_soft=dict(type="LogitDistillLoss", loss_weight=400),
    phi=0.26,
)
