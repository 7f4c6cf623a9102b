"""Selection, inner folds and the vote."""

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score, roc_auc_score

from pulsegate.core.errors import PulsegateError
from pulsegate.models.classifiers.classic import fuse_votes
from pulsegate_model.recipes.classic import learners, selection

RNG = np.random.default_rng(0)
STRONG, WEAK, NOISE = RNG.normal(size=(3, 3000))
LABELS = (STRONG + 0.7 * WEAK > 0).astype(int)
ALMOST_CONSTANT = np.arange(3000) < 5
FEATURES = np.column_stack([NOISE, STRONG, np.exp(STRONG), WEAK, ALMOST_CONSTANT, np.full(3000, np.nan)])


def test_mutual_information_matches_scikit_learn():
    expected = [mutual_info_score(column, LABELS) / np.log(2) for column in selection.compute_bins(FEATURES).T]
    np.testing.assert_allclose(selection.compute_relevance(FEATURES, LABELS), expected, atol=1e-12)


def test_selectors_skip_duplicates_constants_and_noise():
    assert selection.InformationThreshold(0.1)(FEATURES, LABELS) == [1, 3]
    assert selection.KBest(2)(FEATURES, LABELS) == [1, 3]
    assert selection.KBest(12)(FEATURES, LABELS) == [1, 3, 0]


def test_mrmr_takes_a_weak_feature_and_even_noise_before_a_copy():
    assert selection.Mrmr(10)(FEATURES, LABELS) == [1, 3, 0, 2]


def test_constant_features_are_rejected():
    with pytest.raises(PulsegateError, match="no feature varies"):
        selection.KBest(2)(FEATURES[:, 4:], LABELS)


def test_inner_folds_keep_subjects_apart():
    subjects = np.repeat(list("abcdef"), 500)
    folds = learners.build_inner_folds(LABELS, subjects)
    assert len(folds) == 3
    assert not any(set(subjects[training]) & set(subjects[test]) for training, test in folds)


@pytest.mark.parametrize("subjects", ["aaa", "abc"])
def test_every_inner_fold_trains_on_a_class_that_one_subject_has(subjects):
    labels = np.concatenate([LABELS[:-10], np.full(10, 2)])
    for training, _ in learners.build_inner_folds(labels, np.repeat(list(subjects), 1000)):
        assert set(labels[training]) == {0, 1, 2}


def test_the_grid_search_follows_the_data():
    subjects, features = np.repeat(list("abc"), 200), RNG.random((600, 1))
    broad = (features[:, 0] > 0.5) ^ (RNG.random(600) < 0.3)
    fine = (features[:, 0] * 30).astype(int) % 2
    neighbors = [learners.fit_learner("knn", True, features, y, subjects, 0)[-1].n_neighbors for y in (broad, fine)]
    assert neighbors[0] > neighbors[1] == 4


@pytest.mark.parametrize(
    ("is_present", "winner"),
    [((True, True, True), 0), ((True, False, True), 1), ((False, True, False), 0), ((False, False, True), 1)],
    ids=["two uncertain voters beat a confident one", "a tie goes to the more confident", "one alone", "another alone"],
)
def test_fuse_votes(is_present, winner):
    probabilities = np.array([[[0.4, 0.35, 0.25]], [[0.34, 0.33, 0.33]], [[0.0, 1.0, 0.0]]])
    fused = fuse_votes(probabilities, np.array(is_present)[:, None])
    assert fused.argmax() == winner
    assert fused.sum() == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("name", ["svm", "stack", "knn", "tree", "forest"])
def test_no_learner_is_inverted_when_subjects_respond_in_opposite_directions(name, class_count):
    rng = np.random.default_rng(0)
    subjects, labels = np.repeat([0, 1], 60), np.tile(np.arange(class_count), 120 // class_count)
    response = np.where(subjects, class_count - 1 - labels, labels)
    features = np.column_stack([response, subjects]) + rng.normal(0, 0.05, (120, 2))
    probabilities = learners.fit_learner(name, False, features, labels, subjects, 0).predict_proba(features)
    assert all(roc_auc_score(labels == label, probabilities[:, label]) > 0.95 for label in range(class_count))
    assert np.mean(probabilities.argmax(axis=1) == labels) > 0.9
