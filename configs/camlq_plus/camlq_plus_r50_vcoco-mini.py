_base_ = "../camlq/camlq_r50_vcoco-mini.py"

model = dict(
    type="CaMLQPlus",
    caclip="teacher",
    crop_scorer=dict(max_crops=12),
    head=dict(classifier=dict(type="TextClassifier")),
    loss_soft=None,
    known_weights=dict(geometry=0.4, interacts=0, head=0.3, clip=0.3),
    new_weights=dict(geometry=0.45, interacts=0.1, head=0, clip=0.45),
)
