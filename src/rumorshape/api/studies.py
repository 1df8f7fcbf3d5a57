"""`evaluate` and `reproduce`: how well a method does."""

from typing import TYPE_CHECKING, Any

from rumorshape.api.reading import Location, read_labelled

if TYPE_CHECKING:
    from rumorshape.study import Evaluation


def evaluate(source: Any, labels: Any = None, **options: Any) -> "Evaluation":
    """Cross-validate the whole training procedure, beside baselines. docs/evaluation.md has the options."""
    from rumorshape import study

    cascades = read_labelled(source, labels, options)
    if options.get("test") is not None:
        options["test"] = read_labelled(options["test"], options.pop("test_labels", None), {})
    return study.evaluate(cascades, **options)


def reproduce(folder: Location, output: Location, **options: Any) -> Any:
    """Compute the paper's tables and figures from a folder that holds twitter15/ and twitter16/."""
    from rumorshape import study

    return study.reproduce(folder, output, **options)
