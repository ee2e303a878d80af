_base_ = "../camlq_swinl_hico_uc.py"

model = dict(loss_soft=dict(loss_weight=700))
