"""`python -m leafjax`, for where the `leafjax` command is not on the path."""

from leafjax.cli.main import main

main()
