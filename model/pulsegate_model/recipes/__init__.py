"""A recipe defines how to train a model from labeled windows.

Each is a module here, listed in `registry.py`, with `VARIANTS` (a description of each variant by name) and
`build_recipe(variants, signals) -> Recipe`, where `signals` names the signals in the data.
"""
