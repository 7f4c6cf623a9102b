"""Adapt a trained default model to a new study: the model stays as it is, and new heads correct its logit of stress."""

from typing import cast

import numpy as np
from scipy.special import logsumexp

import keras
from pulsegate.models.frontends import Arrays
from pulsegate.models.frontends.default import FrontEnd
from pulsegate.models.model import Model
from pulsegate_model.datasets.examples import Examples
from pulsegate_model.keras.export.rebuild import rebuild_in_keras
from pulsegate_model.keras.training import compute_float_logits, seed_training
from pulsegate_model.recipes.base import Fitted
from pulsegate_model.recipes.default.heads import fit_heads
from pulsegate_model.recipes.default.network import add_heads, convert_network, create_inputs

PENALTY_PER_SUBJECT = 6.0  # divided by the number of subjects, so that a larger study moves the model further


def adapt_model(base: Model, examples: Examples, seed: int) -> Fitted:
    rng, front_end = seed_training(seed), cast(FrontEnd, base.front_end)
    inputs, is_stress = create_inputs(examples, front_end), np.array(examples.classes) == "stress"
    rebuilt = rebuild_in_keras(base.network, base.card["quantisation"]["scales"])
    (logits,) = keras.tree.flatten(rebuilt([inputs[name] for name in base.network.inputs]))
    base_network = keras.Model(list(inputs.values()), {"logits": logits})

    def compute_log_odds(encoded: Arrays) -> np.ndarray:
        base_logits = compute_float_logits(base_network, encoded)
        return base_logits[:, is_stress][:, 0] - logsumexp(base_logits[:, ~is_stress], axis=1)

    heads = fit_heads(examples, front_end, PENALTY_PER_SUBJECT / len(set(examples.subject)), compute_log_odds)
    adapted = add_heads(logits, inputs, heads, is_stress.astype(float), prefix="adapted_")
    return convert_network(keras.Model(list(inputs.values()), {"logits": adapted}), examples, front_end, {}, rng)
