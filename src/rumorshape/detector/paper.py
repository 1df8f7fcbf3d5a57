"""The paper's classifier: gradient-boosted trees, untuned, on the graph and SEIZ features."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightgbm import LGBMClassifier


def settings(seed: int) -> dict[str, Any]:
    """LightGBM's defaults, made repeatable. One thread is quickest on so few rows."""
    return {"random_state": seed, "n_jobs": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}


def classifier(seed: int = 0) -> "LGBMClassifier":
    """An unfitted scikit-learn classifier. It accepts NaN for undefined features."""
    from rumorshape.boosting import lightgbm  # too slow to import for scoring

    return lightgbm.LGBMClassifier(**settings(seed))
