"""From images to counts and centres with a trained model."""
