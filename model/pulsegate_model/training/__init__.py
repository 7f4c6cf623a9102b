"""Preparing inputs, fitting a recipe, and the cache of results."""
