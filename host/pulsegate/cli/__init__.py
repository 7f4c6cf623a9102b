"""The subcommands. They import NumPy and the rest inside their functions, so that `--help` is quick."""
