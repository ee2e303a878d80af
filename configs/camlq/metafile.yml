# Every figure is the paper's; none has been reproduced with this code.
Collections:
- Name: CaM-LQ
  Metadata:
    Training Data:
    - HICO-DET
    - V-COCO
    Architecture:
    - DETR
    - H-Deformable-DETR
    - CLIP
  Paper:
    Title: Towards Open-vocabulary HOI Detection with Calibrated Vision-language Models and Locality-aware Queries
  README: configs/camlq/README.md
Models:
- Name: camlq_r50_hico_uc
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_r50_hico_uc.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 34.66
      Seen mAP (paper): 35.84
      Unseen mAP (paper): 29.93
- Name: camlq_r50_hico_rf_uc_138
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_r50_hico_rf_uc_138.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET RF-UC
    Metrics:
      Full mAP (paper): 35.59
      Seen mAP (paper): 36.57
      Unseen mAP (paper): 32.29
- Name: camlq_r50_hico_nf_uc
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_r50_hico_nf_uc.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET NF-UC
    Metrics:
      Full mAP (paper): 31.56
      Seen mAP (paper): 31.22
      Unseen mAP (paper): 36.92
- Name: camlq_r50_hico_uo_paper
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_r50_hico_uo_paper.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UO
    Metrics:
      Full mAP (paper): 32.58
      Seen mAP (paper): 32.73
      Unseen mAP (paper): 31.44
- Name: camlq_r50_hico_ua
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_r50_hico_ua.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UV
    Metrics:
      Full mAP (paper): 31.98
      Seen mAP (paper): 32.27
      Unseen mAP (paper): 30.56
- Name: camlq_swinl_hico_uc
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_swinl_hico_uc.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 38.0
      Seen mAP (paper): 38.9
      Unseen mAP (paper): 34.39
- Name: camlq_swinl_hico_rf_uc_138
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_swinl_hico_rf_uc_138.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET RF-UC
    Metrics:
      Full mAP (paper): 36.81
      Seen mAP (paper): 41.06
      Unseen mAP (paper): 35.75
- Name: camlq_swinl_hico_nf_uc
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_swinl_hico_nf_uc.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET NF-UC
    Metrics:
      Full mAP (paper): 33.89
      Seen mAP (paper): 31.81
      Unseen mAP (paper): 42.22
- Name: camlq_swinl_hico_uo_paper
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_swinl_hico_uo_paper.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UO
    Metrics:
      Full mAP (paper): 36.61
      Seen mAP (paper): 36.65
      Unseen mAP (paper): 36.36
- Name: camlq_swinl_hico_ua
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_swinl_hico_ua.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UV
    Metrics:
      Full mAP (paper): 36.16
      Seen mAP (paper): 36.89
      Unseen mAP (paper): 31.16
- Name: camlq_r50_hico
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_r50_hico.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET
    Metrics:
      Full mAP (paper): 35.67
      Rare mAP (paper): 31.9
      Non-rare mAP (paper): 36.8
- Name: camlq_r50_vcoco
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_r50_vcoco.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: V-COCO
    Metrics:
      Role AP S1 (paper): 66.4
      Role AP S2 (paper): 69.8
- Name: camlq_swinl_hico
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_swinl_hico.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET
    Metrics:
      Full mAP (paper): 44.03
      Rare mAP (paper): 44.71
      Non-rare mAP (paper): 43.83
- Name: camlq_swinl_vcoco
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_swinl_vcoco.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: V-COCO
    Metrics:
      Role AP S1 (paper): 67.2
      Role AP S2 (paper): 72.0
- Name: camlq_swinl_hico_uc_base
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_base.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 23.55
      Seen mAP (paper): 23.62
      Unseen mAP (paper): 23.31
- Name: camlq_swinl_hico_uc_enc-sp
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_enc-sp.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 24.64
      Seen mAP (paper): 24.94
      Unseen mAP (paper): 23.46
- Name: camlq_swinl_hico_uc_dec-sp
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_dec-sp.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 25.29
      Seen mAP (paper): 25.76
      Unseen mAP (paper): 23.41
- Name: camlq_swinl_hico_uc_no-teacher
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_no-teacher.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 28.38
      Seen mAP (paper): 28.51
      Unseen mAP (paper): 27.89
- Name: camlq_swinl_hico_uc_clip-r50
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_clip-r50.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 30.84
      Seen mAP (paper): 30.5
      Unseen mAP (paper): 32.21
- Name: camlq_swinl_hico_uc_clip-vit-b16
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_clip-vit-b16.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 31.52
      Seen mAP (paper): 31.06
      Unseen mAP (paper): 33.35
- Name: camlq_swinl_hico_uc_regionclip-r50
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_regionclip-r50.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 34.44
      Seen mAP (paper): 34.5
      Unseen mAP (paper): 34.19
- Name: camlq_swinl_hico_uc_caclip-r50
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_caclip-r50.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 37.47
      Seen mAP (paper): 38.45
      Unseen mAP (paper): 33.54
- Name: camlq_swinl_vcoco_uv_clip-r50
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_vcoco_uv_clip-r50.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: V-COCO UV
    Metrics:
      Role AP S1 full (paper): 41.49
      Role AP S1 seen (paper): 48.62
      Role AP S1 unseen (paper): 22.21
      Role AP S2 full (paper): 45.92
      Role AP S2 seen (paper): 54.66
      Role AP S2 unseen (paper): 27.04
- Name: camlq_swinl_vcoco_uv_clip-vit-b16
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_vcoco_uv_clip-vit-b16.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: V-COCO UV
    Metrics:
      Role AP S1 full (paper): 42.1
      Role AP S1 seen (paper): 49.32
      Role AP S1 unseen (paper): 22.53
      Role AP S2 full (paper): 48.59
      Role AP S2 seen (paper): 55.45
      Role AP S2 unseen (paper): 27.44
- Name: camlq_swinl_vcoco_uv_regionclip-r50
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_vcoco_uv_regionclip-r50.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: V-COCO UV
    Metrics:
      Role AP S1 full (paper): 43.85
      Role AP S1 seen (paper): 51.38
      Role AP S1 unseen (paper): 23.47
      Role AP S2 full (paper): 48.53
      Role AP S2 seen (paper): 57.76
      Role AP S2 unseen (paper): 28.58
- Name: camlq_swinl_vcoco_uv_caclip-r50
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_vcoco_uv_caclip-r50.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: V-COCO UV
    Metrics:
      Role AP S1 full (paper): 44.14
      Role AP S1 seen (paper): 52.46
      Role AP S1 unseen (paper): 22.4
      Role AP S2 full (paper): 48.96
      Role AP S2 seen (paper): 63.39
      Role AP S2 unseen (paper): 27.58
- Name: camlq_swinl_vcoco_uv
  In Collection: CaM-LQ
  Config: configs/camlq/camlq_swinl_vcoco_uv.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: V-COCO UV
    Metrics:
      Role AP S1 full (paper): 45.98
      Role AP S1 seen (paper): 54.65
      Role AP S1 unseen (paper): 23.33
      Role AP S2 full (paper): 51.0
      Role AP S2 seen (paper): 66.03
      Role AP S2 unseen (paper): 28.73
- Name: camlq_swinl_hico_uc_lambda-1
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_lambda-1.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 30.4
      Seen mAP (paper): 30.45
      Unseen mAP (paper): 30.18
- Name: camlq_swinl_hico_uc_lambda-100
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_lambda-100.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 31.36
      Seen mAP (paper): 31.5
      Unseen mAP (paper): 30.84
- Name: camlq_swinl_hico_uc_lambda-200
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_lambda-200.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 34.52
      Seen mAP (paper): 34.54
      Unseen mAP (paper): 34.47
- Name: camlq_swinl_hico_uc_lambda-300
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_lambda-300.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 36.28
      Seen mAP (paper): 36.84
      Unseen mAP (paper): 34.02
- Name: camlq_swinl_hico_uc_lambda-700
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_lambda-700.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 37.23
      Seen mAP (paper): 38.03
      Unseen mAP (paper): 34.03
- Name: camlq_swinl_hico_uc_embedding
  In Collection: CaM-LQ
  Config: configs/camlq/ablations/camlq_swinl_hico_uc_embedding.py
  Results:
  - Task: Human-Object Interaction Detection
    Dataset: HICO-DET UC
    Metrics:
      Full mAP (paper): 32.25
      Seen mAP (paper): 33.06
      Unseen mAP (paper): 29.62
