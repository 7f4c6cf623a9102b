"""Recipes by name."""

import importlib
from collections.abc import Collection

from pulsegate.core.errors import PulsegateError
from pulsegate.models.model import Model
from pulsegate_model.recipes import default
from pulsegate_model.recipes.base import Recipe

_NAMES = ("decision_fusion", "default", "early_fusion", "lstm_gru", "siamese", "stacking")


def build_recipe(spec: str, signals: Collection[str], base: Model | None = None) -> Recipe:
    """The recipe that `NAME` or `NAME:VARIANT+VARIANT` names, for data with these signals. It adapts any `base`."""
    if base:
        if spec != "default":
            raise PulsegateError(f"--from adapts a model of the recipe default, so it does not go with --recipe {spec}")
        return default.build_adaptation(base)
    name, _, variant_text = spec.partition(":")
    if (module_name := name.replace("-", "_")) not in _NAMES:
        raise PulsegateError(f"unknown recipe {name!r}; this version of pulsegate has {', '.join(_NAMES)}")
    module = importlib.import_module(f"{__package__}.{module_name}")
    variants = tuple(variant_text.split("+")) if variant_text else ()
    for variant in variants:
        if variant not in module.VARIANTS:
            available = ", ".join(module.VARIANTS) or "none"
            raise PulsegateError(f"the recipe {name} has no variant {variant!r} (variants: {available})")
    recipe: Recipe = module.build_recipe(variants, frozenset(signals))
    if missing := [signal for signal in recipe.front_end.signals if signal not in signals]:
        raise PulsegateError(
            f"the recipe {spec} needs {', '.join(missing)}, and the data have only {', '.join(sorted(signals))}"
        )
    return recipe
