from mmhoi.models.detectors.camlq import CaMLQ


class CaMLQPlus(CaMLQ):
    pass
