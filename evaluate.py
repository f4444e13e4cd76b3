"""See `python evaluate.py --help`."""

from leafjax.cli.evaluate import main

if __name__ == "__main__":
    main()
