# Drawn stick figures. DETR takes none for a person, so it is given their boxes.
_base_ = "../camlq/camlq_r50_custom.py"

model = dict(selector=dict(type="GivenBoxes"))
train_dataloader = dict(dataset=dict(pipeline=[dict(type="LoadPhoto"), dict(type="PackHOIInputs")]))
test_dataloader = dict(dataset=dict(pipeline=train_dataloader["dataset"]["pipeline"]))
