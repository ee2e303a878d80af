# What turns a CaM-LQ config's `model` into camlq_plus.
plus = dict(
    type="CaMLQPlus",
    caclip="teacher",
    crop_scorer=dict(max_crops=12, even_logit=28, rival_penalty=0.1),
    head=dict(classifier=dict(type="TextClassifier")),
    loss_soft=None,
    # These act only at test time. They were chosen on vcoco-mini; more data may favour the head.
    known_weights=dict(geometry=0.4, interacts=0, head=0.2, clip=0.4),
    new_weights=dict(geometry=0.45, interacts=0.1, head=0, clip=0.45),
)
