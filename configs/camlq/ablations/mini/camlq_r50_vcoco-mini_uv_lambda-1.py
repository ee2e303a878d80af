_base_ = "../../camlq_r50_vcoco-mini_uv.py"

model = dict(loss_soft=dict(loss_weight=1))
