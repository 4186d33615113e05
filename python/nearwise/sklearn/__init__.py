"""scikit-learn's neighbours estimators, on a `nearwise.Index`. See docs/scikit-learn.md."""

try:
    from sklearn.utils.validation import validate_data as _  # noqa: F401
except ImportError as error:
    raise ImportError('nearwise.sklearn needs scikit-learn 1.6 or later: pip install "nearwise[sklearn]"') from error

from ._supervised import KNeighborsClassifier, KNeighborsRegressor
from ._unsupervised import KNeighborsTransformer, NearestNeighbors, RadiusNeighborsTransformer

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "NearestNeighbors",
    "RadiusNeighborsTransformer",
]
