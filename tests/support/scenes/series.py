"""Generated photos of plants that grow at known rates."""

import datetime
from pathlib import Path

import numpy as np
import PIL.Image

from leafjax.synthetic.habits import HABITS
from leafjax.synthetic.rosettes import generate_rosette

PATTERN = "{group}/{plant}_{date}.jpg"
_RATES = {"wild type": 0.8, "mutant": 0.55}
_SOWN = datetime.date(2024, 3, 1)


def write_series(folder: Path, plants: int, days: int, *, seed: int = 0) -> dict[str, float]:
    """A photo a day of each plant, named by `PATTERN`. Returns the plants' leaves a day."""
    rng, rates = np.random.default_rng(seed), {}
    for number in range(plants):
        plant, group = f"p{number + 1}", list(_RATES)[number % len(_RATES)]
        rates[plant], first = _RATES[group] * rng.uniform(0.85, 1.15), rng.uniform(4, 6)
        (folder / group).mkdir(parents=True, exist_ok=True)
        for day in range(days):
            age = first + rates[plant] * day
            habit = HABITS["arabidopsis"]._replace(leaves=(age, age, age + 1e-6))
            image = generate_rosette(number * days + day, seed=seed, habit=habit).image
            name = PATTERN.format(group=group, plant=plant, date=_SOWN + datetime.timedelta(day))
            PIL.Image.fromarray(image).save(folder / name, quality=92)
    return rates
