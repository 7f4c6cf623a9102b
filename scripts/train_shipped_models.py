"""Train the shipped models again, as `make models` does. Arguments choose some of them; the default is all."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from pulsegate.core.parallel import Workers
from pulsegate.models.model import SHIPPED_DIRECTORY
from pulsegate_model.datasets.study import open_study
from pulsegate_model.training.fitting import train_model

DATASETS = {
    "default": ("wesad", "stress-predict", "campanella", "cogwear.zip", "noneeg", "galaxyppg"),
    "siamese": ("wesad",),
    "lstm-gru": ("wesad",),
}
# These are in the layout of a user's own study, which has no place for a credit and terms.
CREDITS = {
    "campanella": ("Campanella et al., Data in Brief 2024. Model-labelled from its schedule.", "CC BY 4.0"),
    "noneeg": ("Birjandtalab, Cogan, Pouyan and Nourani, SiPS 2016; PhysioNet.", "ODC-By"),
    "galaxyppg": ("Park, Zheng and Lee, Scientific Data 2025.", "CC BY 4.0"),
}


def main() -> None:
    if not (data_directory := os.environ.get("PULSEGATE_DATA")):
        sys.exit("Set PULSEGATE_DATA to the directory of real recordings.")
    for name in sys.argv[1:] or DATASETS:
        study = open_study([Path(data_directory, dataset) for dataset in DATASETS[name]], ["bvp", "eda"])
        datasets = tuple(
            replace(dataset, credit=credit[0], terms=credit[1]) if (credit := CREDITS.get(dataset.name)) else dataset
            for dataset in study.datasets
        )
        train_model(replace(study, datasets=datasets), name, 0, Workers()).save(SHIPPED_DIRECTORY / f"{name}.pgm")


if __name__ == "__main__":
    main()
