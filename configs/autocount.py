"""AutoCount (Ubbens et al. 2020), fitted on all images of `--data` without their labels.

    python train.py --config=configs/autocount.py --data=MAIZE --workdir=runs/autocount
    python evaluate.py --workdir=runs/autocount

Takes half a minute to fit on two cores. Expect a point F1 of about 0.92 on maize seedlings.
`:paper` is the published procedure, which takes about a minute a megapixel.
"""

from leafjax.models.autocount.counter import AutoCount
from leafjax.training.experiment import Experiment


def get_config(variant: str = "") -> Experiment:
    experiment = Experiment(model=AutoCount(procedure="default", seed=0))
    paper = {"model.procedure": "paper", "model.evaluations": 4000}
    return experiment.variant(variant, cpu={}, paper=paper)
