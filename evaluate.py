"""See `python evaluate.py --help`."""

from leafjax.cli.evaluate_script import main

if __name__ == "__main__":
    main()
