"""scikit-learn estimators as bytes, through skops and never pickle.

skops by itself trusts every estimator in scikit-learn. Here a file may name only the types that the recipes produce.
skops also does not look inside a trusted type, and trees and SVMs follow their stored indices without checking them, so
those are checked after loading. The layout of a tree differs between versions of scikit-learn, so trees are rebuilt.
"""

import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from pulsegate.core import limits
from pulsegate.core.archives import read_member
from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import import_optional

TRUSTED_TYPES = frozenset(
    {
        "builtins.dict",
        "builtins.list",
        "builtins.str",  # skops' name for every JSON value
        "builtins.tuple",
        "numpy.dtype",
        "numpy.float64",
        "numpy.int64",
        "numpy.ndarray",
        "sklearn.calibration.CalibratedClassifierCV",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.ensemble._bagging.BaggingClassifier",
        "sklearn.ensemble._forest.RandomForestClassifier",
        "sklearn.ensemble._stacking.StackingClassifier",
        "sklearn.ensemble._weight_boosting.AdaBoostClassifier",
        "sklearn.impute._base.SimpleImputer",
        "sklearn.linear_model._logistic.LogisticRegression",
        "sklearn.neighbors._classification.KNeighborsClassifier",
        "sklearn.pipeline.Pipeline",
        "sklearn.preprocessing._data.QuantileTransformer",
        "sklearn.preprocessing._label.LabelEncoder",
        "sklearn.svm._classes.SVC",
        "sklearn.tree._classes.DecisionTreeClassifier",
        "sklearn.tree._tree.Tree",
        "sklearn.utils._bunch.Bunch",
    }
)
# Without skops' loaders of functions and methods, which can access more than the type that they name.
_TRUSTED_LOADERS = frozenset(
    {"DTypeNode", "DictNode", "JsonNode", "ListNode", "NdArrayNode", "ObjectNode", "TreeNode", "TupleNode", "TypeNode"}
)
_LEAF = -1
_MAX_FEATURES = 4096
# scikit-learn 1.10 added categorical splits, which no recipe uses. Their node fields stay 0, their attributes None.
_NODE_FIELDS = (
    "left_child",
    "right_child",
    "feature",
    "threshold",
    "missing_go_to_left",
    "impurity",
    "n_node_samples",
    "weighted_n_node_samples",
)
_CATEGORICAL_ATTRIBUTES = (
    "categorical_features",
    "is_categorical_",
    "_categorical_counts",
    "_categorical_encoder",
    "_preprocessor",
)


def serialize_estimators(estimators: list[Any]) -> bytes:
    return import_optional("skops.io", "classic").dumps(estimators)


def deserialize_estimators(data: bytes) -> tuple[list[Any], str | None]:
    """The estimators, and the version of scikit-learn that saved them if it is not the installed one."""
    skops = import_optional("skops.io", "classic")
    converted = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(converted, "w") as converted_archive:
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), len(data), limits.MODEL_BYTES)
        for name in dict.fromkeys(archive.namelist()):
            content = read_member(archive, name)
            if name == "schema.json":
                content = json.dumps(json.loads(content, object_hook=_convert_schema_node)).encode()
            converted_archive.writestr(name, content)
    with warnings.catch_warnings(record=True) as caught:  # scikit-learn warns about its version once for every tree
        warnings.simplefilter("always")
        estimators: list[Any] = skops.loads(converted.getvalue(), trusted=sorted(TRUSTED_TYPES))
    for estimator in list(_iter_objects(estimators, set())):
        _restore_estimator(estimator)
    versions = (getattr(warning.message, "original_sklearn_version", None) for warning in caught)
    return estimators, next(filter(None, versions), None)


def _convert_schema_node(node: dict[str, Any]) -> dict[str, Any]:
    """Reject an untrusted type, and make skops load a tree as a plain tuple of its arguments and its state."""
    if "__loader__" not in node:
        return node
    name = f"{node['__module__']}.{node['__class__']}"
    if name not in TRUSTED_TYPES or node["__loader__"] not in _TRUSTED_LOADERS:
        raise PulsegateError(f"the estimators contain {name[:100]!r}, which is not among the trusted types")
    if node["__loader__"] != "TreeNode":
        return node
    content = [node.pop("__reduce__")["args"], node["content"]]
    return node | {"__module__": "builtins", "__class__": "tuple", "__loader__": "TupleNode", "content": content}


def _iter_objects(root: Any, visited_ids: set[int]) -> Iterator[Any]:
    """`root` and every object in it, at any depth."""
    if id(root) in visited_ids or isinstance(root, type):
        return
    visited_ids.add(id(root))
    if isinstance(root, np.ndarray) and root.dtype.hasobject:
        raise PulsegateError("the estimators contain an array of objects, which is not among the trusted types")
    yield root
    members = root if isinstance(root, dict) else getattr(root, "__dict__", {})
    for member in root if isinstance(root, list | tuple) else members.values():
        yield from _iter_objects(member, visited_ids)


def _restore_estimator(estimator: Any) -> None:
    """Adapt a tree or a forest to the installed scikit-learn, and validate a tree or an SVM."""
    if type(estimator).__name__ in ("DecisionTreeClassifier", "RandomForestClassifier"):
        vars(estimator).update(dict.fromkeys(_CATEGORICAL_ATTRIBUTES))
    if is_tree := hasattr(estimator, "tree_"):
        estimator.tree_ = _build_tree(*estimator.tree_)
    if (is_tree and not _is_valid_tree(estimator)) or (hasattr(estimator, "support_") and not _is_valid_svm(estimator)):
        raise PulsegateError(f"a {type(estimator).__name__} is damaged: its indices or shapes are out of range")


def _build_tree(arguments: tuple[Any, ...], state: dict[str, Any]) -> Any:
    """A tree in the installed version's private layout, from one that was stored by scikit-learn 1.9 or 1.10."""
    module = import_optional("sklearn.tree._tree", "classic")
    nodes = np.zeros(state["nodes"].shape, module.NODE_DTYPE)
    for name in _NODE_FIELDS:
        nodes[name] = state["nodes"][name]
    feature_count, class_counts, output_count = arguments[:3]
    if feature_count > _MAX_FEATURES:
        raise PulsegateError(f"a tree has {feature_count:,} features, over the limit of {_MAX_FEATURES:,}")
    # Version 1.10 also takes each feature's number of categories, which is -1 for a numeric one.
    extra_arguments = [np.full(feature_count, -1, np.intp)] if "split_kind" in nodes.dtype.names else []
    tree = module.Tree(feature_count, class_counts, output_count, *extra_arguments)
    tree.__setstate__(state | {"nodes": nodes})
    return tree


def _is_valid_tree(estimator: Any) -> bool:
    """Each branch points to later nodes, so that traversal terminates, and to an existing feature."""
    tree = estimator.tree_
    if not 0 < tree.node_count == tree.capacity:
        return False
    branches = np.flatnonzero(tree.children_left != _LEAF)
    children, features = np.stack([tree.children_left, tree.children_right])[:, branches], tree.feature[branches]
    return bool(
        ((children > branches) & (children < tree.node_count)).all()
        and ((features >= 0) & (features < estimator.n_features_in_)).all()
    )


def _is_valid_svm(svm: Any) -> bool:
    vector_count, class_count = len(svm.support_), len(svm._n_support)
    return bool(
        svm.kernel == "rbf"
        and svm._n_support.min() >= 0
        and svm._n_support.sum() == vector_count
        and svm.support_vectors_.shape == (vector_count, svm.n_features_in_)
        and svm._dual_coef_.shape == (class_count - 1, vector_count)
        and svm._intercept_.shape == (class_count * (class_count - 1) // 2,)
    )
