"""Convert a trained Keras network to a model for the engine."""

from collections.abc import Collection

import keras
from pulsegate.models.classifiers.network import Classifier
from pulsegate.models.frontends import FrontEnd
from pulsegate.models.model import Model
from pulsegate_model.keras.quantization import compile_network
from pulsegate_model.keras.quantization.calibration import Calibration


def quantize_model(
    trained: keras.Model,
    classes: tuple[str, ...],
    front_end: FrontEnd | None,
    calibration: Calibration,
    held: Collection[str] = (),
    held_out: Calibration | float = 0.0,
) -> Model:
    """A Keras model as a model for the engine, with a card that reports the quantization error."""
    network, report = compile_network(trained, calibration, held, held_out)
    card = {"parameters": trained.count_params(), "keras_version": keras.__version__, "quantisation": report}
    return Model(classes, front_end, Classifier(network), card)
