"""The parts that the scikit-learn recipes share: selectors, learners, and the recipe that joins them."""
