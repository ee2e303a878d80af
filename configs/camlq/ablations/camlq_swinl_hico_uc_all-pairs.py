# The paper's words: soft labels on every pair, beside the hard loss.
_base_ = "../camlq_swinl_hico_uc.py"

teacher = dict(pairs=dict(scope="all"))
model = dict(loss_soft=dict(keep_negatives=True, loss_weight=400))
