_base_ = "../camlq/camlq_r50_vcoco-mini.py"

model = dict(
    type="CaMLQPlus",
    caclip="teacher",
    crop_scorer=dict(),
    head=dict(classifier=dict(type="TextClassifier")),
    loss_soft=None,
    phi=0.5,
)
