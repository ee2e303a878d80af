# Your own train.jsonl and images/, with the classes that the file has. val.jsonl is for testing.
_base_ = "camlq_r50_vcoco-mini.py"

data_root = "data/custom"
vocabulary = None
val_cfg = None
test_evaluator = dict(protocols=["triplet"])
