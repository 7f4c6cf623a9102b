"""The peer of `pulsegate predict`: what one would write with PyEMD and Keras. Usage: plain_script.py E4.zip

Its network is the Siamese network's path to a state. The weights are random, which takes no longer than trained ones
and saves it the loading of a file. It checks no signal quality, and runs all windows through Keras in one call.
"""

import csv
import sys
import zipfile

import numpy as np
from PyEMD import EMD

import keras
from keras import layers

STATES = ("neutral", "stress", "amusement", "meditation")


def add_branch(
    tensor: keras.KerasTensor, filters: int, size: int, stride: int, padding: str, pool: int
) -> keras.KerasTensor:
    tensor = layers.BatchNormalization()(layers.Conv1D(filters, size, stride, padding)(tensor))
    return layers.MaxPooling1D(pool)(layers.ReLU()(tensor))


def build_network() -> keras.Model:
    bvp, eda = keras.Input((1920, 3), name="bvp"), keras.Input((120, 1), name="eda")
    pulse = add_branch(add_branch(bvp, 16, 16, 8, "same", 4), 14, 8, 1, "same", 5)
    skin = layers.ZeroPadding1D((0, 3))(add_branch(eda, 14, 12, 1, "valid", 12))
    joined = layers.Flatten()(layers.Add()([pulse, skin]))
    return keras.Model([bvp, eda], layers.Dense(len(STATES), activation="softmax")(joined))


def main(path: str) -> None:
    with zipfile.ZipFile(path) as export:
        bvp, eda = (np.loadtxt(export.open(name), skiprows=2) for name in ("BVP.csv", "EDA.csv"))
    starts = range(0, min(len(bvp) // 64, len(eda) // 4) - 29, 15)
    emd, pulses, skins = EMD(), np.zeros((len(starts), 1920, 3)), np.zeros((len(starts), 120, 1))
    for row, start in enumerate(starts):
        pulse = bvp[start * 64 : (start + 30) * 64]
        parts = emd.emd((pulse - pulse.mean()) / pulse.std(), max_imf=2)
        pulses[row, :, : len(parts)] = parts.T
        skins[row, :, 0] = np.log(eda[start * 4 : (start + 30) * 4] + 0.02)
    probabilities = build_network().predict([pulses, skins], verbose=0)
    csv.writer(sys.stdout).writerows(
        (start, start + 30, STATES[row.argmax()], *row) for start, row in zip(starts, probabilities, strict=True)
    )


if __name__ == "__main__":
    main(sys.argv[1])
