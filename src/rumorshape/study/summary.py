"""An evaluation as plain text."""

import textwrap
from collections.abc import Iterator, Sequence

from rumorshape.study.measures import Figures
from rumorshape.study.wording import UNDEFINED, fraction, percent, points, span

_WIDTH = 100


def summarise(result: Figures) -> str:
    """The text for `Evaluation.to_dict`: conclusions first, then the figures behind them."""
    blocks = [
        _setup(result),
        _accuracy(result),
        "\n".join(_wrap(f"- {line}", "  ") for line in [*result["findings"], *result["notes"]]),
        *_details(result),
    ]
    return "\n\n".join(block for block in blocks if block)


def _setup(result: Figures) -> str:
    procedure = [f"Method {result['method']}", "history " + ("on" if result["history"] else "off")]
    procedure += ["root's account hidden"] * (not result["root_account"])
    procedure += ["tested as stars"] * result["stars"]
    scored = (
        f"Scored {result['scored']:,} of {result['labelled']:,} labelled cascades at {span(result['hours'])}."
    )
    if result["not_scored"]:
        scored += f" Not scored: {_counts(result['not_scored'])}."
    if outside := {status: count for status, count in result["statuses"].items() if status != "ok"}:
        scored += f" Scored although out of scope: {_counts(outside)}."
    lines = [
        f"{', '.join(procedure)}; {result['description']}; seed {result['seed']}.",
        scored,
        f"Brackets: 95% intervals, from resampling {result['groups']:,} groups (by {result['grouped_by']})."
        + " They are widened, as cross-validation is noisier near chance."
        * (result["variance_inflation"] > 1),
    ]
    return "\n".join(map(_wrap, lines))


def _accuracy(result: Figures) -> str:
    baselines = result["baselines"]
    names = {
        "majority": f"Majority ({baselines['majority']['label']})",
        "size": "Size alone",
        "date": "Date alone",
    }
    rows = [
        ["", "Accuracy", "Detector's lead, points"],
        ["Detector", percent(result["detector"], "accuracy"), ""],
    ]
    for key, name in names.items():
        if baselines[key]["accuracy"] is None:
            rows.append([name, "unavailable", ""])
        else:
            rows.append([name, percent(baselines[key], "accuracy"), points(baselines[key], "detector_lead")])
    return _table(rows)


def _details(result: Figures) -> Iterator[str]:
    detector, suspect = result["detector"], repr(result["suspect"])
    if len(result["horizons"]) > 1:
        yield _by_horizon(result["horizons"])
    overall = [
        ["Macro-F1", fraction(detector, "macro_f1")],
        ["Calibration error", fraction(detector, "calibration_error")],
        [f"AUC for {suspect}", fraction(detector, "suspect_auc")],
        [f"AUC for {suspect}, size alone", fraction(result["baselines"]["size"], "suspect_auc")],
    ]
    if shared := detector.get("shared_labels"):
        among = f"among {', '.join(shared['labels'])} only"
        overall.append([f"Accuracy {among}", percent(shared, "accuracy")])
        overall.append([f"AUC for {suspect} {among}", fraction(shared, "suspect_auc")])
    yield _table(overall)
    measures = {
        "precision": "Precision",
        "recall": "Recall",
        "auc": "AUC",
        "size_matched_auc": "AUC, like sizes",
    }
    yield _table(
        [["Label", *measures.values()]]
        + [[name, *(fraction(label, key) for key in measures)] for name, label in detector["labels"].items()]
    )
    yield _table(
        [["Actual \\ predicted", *result["labels"]]]
        + [
            [name, *(f"{count:,}" for count in row)]
            for name, row in zip(result["labels"], detector["confusion"], strict=True)
        ]
    )
    verdicts = [*detector["verdicts"]["labels"].items(), ("All", detector["verdicts"])]
    yield _table(
        [[f"Verdicts at precision {result['precision']:g}", "Given", "Right", "Coverage"]]
        + [[name, f"{v['given']:,}", percent(v, "precision"), percent(v, "coverage")] for name, v in verdicts]
    )
    if "pooled" in detector:
        yield _pooled(detector["pooled"])


def _by_horizon(horizons: list[Figures]) -> str:
    rows = [["Since the root", "Scored", "Detector", "Majority", "Size alone", "Date alone"]]
    for each in horizons:
        baselines = [baseline["accuracy"] for baseline in each["baselines"].values()]
        rows.append(
            [span(each["hours"]), f"{each['scored']:,}", percent(each["detector"], "accuracy")]
            + [UNDEFINED if accuracy is None else f"{accuracy:.1%}" for accuracy in baselines]
        )
    return _table(rows)


def _pooled(pooled: Figures) -> str:
    rows = [
        [
            f"Accuracy over {pooled['stories']:,} stories",
            "Not pooled",
            "Pooled, per cascade",
            "Pooled, per story",
        ]
    ]
    for name, figures in {"All labels": pooled, "Rumors only": pooled.get("rumors_only")}.items():
        if figures:
            rows.append([name, *(percent(figures, key) for key in ("unpooled", "per_cascade", "per_story"))])
    mixed = pooled["stories_with_several_labels"]
    return _table(rows) + (f"\nStories with more than one label: {mixed:,}." if mixed else "")


def _counts(counts: dict[str, int]) -> str:
    return "; ".join(f"{count:,} {cause}" for cause, count in counts.items())


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
