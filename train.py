"""See `python train.py --help`."""

from leafjax.cli.train_script import main

if __name__ == "__main__":
    main()
