"""An evaluation as paragraphs and tables."""

from collections.abc import Iterator

from rumorshape.study.layout import Block, Bullets, Table
from rumorshape.study.queue_measures import TOP_ROWS
from rumorshape.study.wording import ORDER_NAMES, UNDEFINED, fraction, percent, points, span
from rumorshape.validation import ages
from rumorshape.validation.intervals import Statistics


def summarise(result: Statistics) -> list[Block]:
    """The summary of `Evaluation.to_dict`: conclusions first, then the figures behind them."""
    return [
        _setup(result),
        Bullets([*result["queue_findings"], *result["findings"], *result["notes"]]),
        *(_queue(result) if result["queue"] else ()),
        _scored(result),
        _accuracy(result),
        *_details(result),
    ]


def _setup(result: Statistics) -> str:
    history = "history " + {True: "on", False: "off", "same-period": "for the same period"}[result["history"]]
    procedure = {
        "trained": [f"Method {result['method']}", history],
        "detector": [f"The detector {result['method']!r}, as it is", history],
        "classifier": [f"Classifier: {result['method']}"],
    }[result["model"]]
    procedure += ["root's account hidden"] * (not result["root_account"])
    procedure += ["tested as stars"] * result["stars"]
    split = "for the baselines, " * (result["model"] == "detector") + result["description"]
    return (
        f"{', '.join(procedure)}; {split}; seed {result['seed']}. "
        f"Brackets: 95% intervals, from resampling {result['groups']:,} groups (by {result['grouped_by']})."
    )


def _queue(result: Statistics) -> Iterator[Block]:
    queue, forecast = result["queue"], result["forecast"]
    yield (
        f"The queue: {queue['cascades']:,} cascades, in {result['draws']} draws of ages from "
        f"{span(ages.YOUNGEST_HOURS)} to {span(ages.OLDEST_HOURS)}. Caught is the share of the "
        f"{result['suspect']!r} posts of the next {span(result['ahead_hours'])} that lies in the top tenth."
    )
    measures = {"caught": "Caught"} | {f"precision_at_{k}": f"Precision at {k}" for k in TOP_ROWS}
    yield Table(
        [["Order", *measures.values()]]
        + [
            [ORDER_NAMES[name], *(percent(it, key) for key in measures)]
            for name, it in queue["orders"].items()
        ]
    )
    bands = {"All": forecast, **forecast["by_age"], **forecast["by_size"]}
    yield Table(
        [["Forecast", "MSLE", "MSLE, constant factor", "In the 80% interval"]]
        + [
            [name, fraction(band, "msle"), fraction(band, "plain_msle"), percent(band, "coverage")]
            for name, band in bands.items()
        ]
    )


def _scored(result: Statistics) -> str:
    scored = (
        f"Scored {result['scored']:,} of {result['labelled']:,} labelled cascades at {span(result['hours'])}."
    )
    if result["not_scored"]:
        scored += f" Not scored: {_counts(result['not_scored'])}."
    if outside := {status: count for status, count in result["statuses"].items() if status != "ok"}:
        scored += f" Scored although out of scope: {_counts(outside)}."
    if result["variance_inflation"] > 1:
        scored += " The intervals below are widened, as cross-validation is noisier near chance."
    return scored


def _subject(result: Statistics) -> str:
    return "Classifier" if result["model"] == "classifier" else "Detector"


def _accuracy(result: Statistics) -> Table:
    baselines = result["baselines"]
    names = {
        "majority": f"Majority ({baselines['majority']['label']})",
        "size": "Size alone",
        "date": "Date alone",
    }
    rows = [
        ["", "Accuracy", f"{_subject(result)}'s lead, points"],
        [_subject(result), percent(result["detector"], "accuracy"), ""],
    ]
    for key, name in names.items():
        if baselines[key]["accuracy"] is None:
            rows.append([name, "unavailable", ""])
        else:
            rows.append([name, percent(baselines[key], "accuracy"), points(baselines[key], "detector_lead")])
    return Table(rows)


def _details(result: Statistics) -> Iterator[Block]:
    detector, suspect = result["detector"], repr(result["suspect"])
    if len(result["horizons"]) > 1:
        yield _by_horizon(result)
    overall = [
        ["Measure", "Value"],
        ["Macro-F1", fraction(detector, "macro_f1")],
        ["Calibration error", fraction(detector, "calibration_error")],
        [f"AUC for {suspect}", fraction(detector, "suspect_auc")],
        [f"AUC for {suspect}, size alone", fraction(result["baselines"]["size"], "suspect_auc")],
    ]
    if in_scope := detector.get("in_scope"):
        overall.append([f"Accuracy of the {in_scope['cascades']:,} in scope", percent(in_scope, "accuracy")])
        overall.append([f"AUC for {suspect}, in scope", fraction(in_scope, "suspect_auc")])
    if shared := detector.get("shared_labels"):
        among = f"among {', '.join(shared['labels'])} only"
        overall.append([f"Accuracy {among}", percent(shared, "accuracy")])
        overall.append([f"AUC for {suspect} {among}", fraction(shared, "suspect_auc")])
    yield Table(overall)
    measures = {
        "precision": "Precision",
        "recall": "Recall",
        "auc": "AUC",
        "size_matched_auc": "AUC, like sizes",
    }
    yield Table(
        [["Label", *measures.values()]]
        + [[name, *(fraction(label, key) for key in measures)] for name, label in detector["labels"].items()]
    )
    yield Table(
        [["Actual \\ predicted", *result["labels"]]]
        + [
            [name, *(f"{count:,}" for count in row)]
            for name, row in zip(result["labels"], detector["confusion"], strict=True)
        ]
    )
    if result["model"] != "classifier":
        yield _verdicts(result)
    if "pooled" in detector:
        yield from _pooled(detector["pooled"])


def _verdicts(result: Statistics) -> str:
    verdicts, suspect = result["detector"]["verdicts"], result["suspect"]
    if not verdicts["given"]:
        return f"At precision {result['precision']:g}, no cascade got the verdict {suspect!r}."
    return (
        f"At precision {result['precision']:g}, {verdicts['given']:,} cascades got the verdict {suspect!r}, "
        f"and {percent(verdicts, 'precision')} of those were right. It reached "
        f"{percent(verdicts['labels'][suspect], 'coverage')} of the cascades with that label."
    )


def _by_horizon(result: Statistics) -> Table:
    rows = [["Since the root", "Scored", _subject(result), "Majority", "Size alone", "Date alone"]]
    for each in result["horizons"]:
        baselines = [baseline["accuracy"] for baseline in each["baselines"].values()]
        rows.append(
            [span(each["hours"]), f"{each['scored']:,}", percent(each["detector"], "accuracy")]
            + [UNDEFINED if accuracy is None else f"{accuracy:.1%}" for accuracy in baselines]
        )
    return Table(rows)


def _pooled(pooled: Statistics) -> Iterator[Block]:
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
    yield Table(rows)
    if mixed := pooled["stories_with_several_labels"]:
        yield f"Stories with more than one label: {mixed:,}."


def _counts(counts: dict[str, int]) -> str:
    return "; ".join(f"{count:,} {cause}" for cause, count in counts.items())
