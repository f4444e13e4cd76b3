from leafjax.data.dataset import check_samples
from leafjax.data.loading import read_samples
from leafjax.models.counter import Model
from leafjax.models.frozen.counter import FrozenCounter
from leafjax.models.prediction import Prediction
from leafjax.training.cross_validation import cross_validate


def test_all_photos_train_and_the_chosen_ones_validate(dotted_fields):
    dataset = check_samples(read_samples(dotted_fields))

    class Perfect(FrozenCounter, frozen=True):
        def fit(self, train, validation, start):
            assert train == dataset
            return Model(self, start), [Prediction(sample.count) for sample in validation]

    model, results = cross_validate(Perfect(most_validated=4), dataset, {}, dataset[-2:])
    assert len(results) == model.calibration.images == 4
    assert {result.sample for result in results} > set(dataset[-2:])
    assert not any(result.error for result in results)
