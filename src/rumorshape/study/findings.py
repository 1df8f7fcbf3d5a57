"""What an evaluation's figures do and do not show, said in words."""

from datetime import datetime

from rumorshape.cascades import Cascades
from rumorshape.detector import Detector
from rumorshape.study.folds import Split
from rumorshape.study.procedure import Procedure
from rumorshape.study.wording import ORDER_NAMES, UNDEFINED, fraction, percent, points, span
from rumorshape.validation import ages, splits
from rumorshape.validation.intervals import Statistics

#: The labels leak when the date alone beats the majority label by this much, and beyond doubt.
LEAK = 0.10
#: A ranking is of use when its AUC among cascades of like size is surely above this.
USEFUL_AUC = 0.6
#: With fewer effective groups than this, the intervals are themselves uncertain.
FEW_GROUPS = 10
#: In a shorter queue than this, the top tenth is a handful of rows.
SHORT_QUEUE = 50


def about_horizon(figures: Statistics, procedure: Procedure) -> Statistics:
    """The conclusions at one horizon, as flags and as sentences."""
    suspect, precision = procedure.suspect, procedure.precision
    subject = "classifier" if procedure.model == "classifier" else "detector"
    detector, (majority, size, date) = figures["detector"], figures["baselines"].values()
    leak = surely_above(date, "above_majority", 0) and date["above_majority"] >= LEAK
    beats_majority, beats_size = (surely_above(each, "detector_lead", 0) for each in (majority, size))
    # Accuracy cannot reward a good ranking of a rare label, so the AUC has a say too.
    ranked, scope = detector["labels"][suspect], ""
    if detector.get("in_scope", {}).get("cascades", figures["scored"]) < figures["scored"] / 2:
        ranked, scope = detector["in_scope"], " in scope and"  # tiny cascades would drown any signal in ties
    ranks = surely_above(ranked, "size_matched_auc", USEFUL_AUC)
    area = fraction(ranked, "size_matched_auc").replace(UNDEFINED, "undefined")
    matched = f"AUC for {suspect!r} among cascades{scope} of like size is {area}"
    said = []
    if leak:
        said.append(
            f"The labels leak through the date: copying the label of the training cascade nearest in time "
            f"scores {percent(date, 'accuracy')}, against {majority['accuracy']:.1%} for the majority label. "
            "Even with no date among the features, accounts and habits of a period can stand in for one."
        )
    if not beats_majority and not ranks:
        said.append(
            f"There is little or no signal: the {subject} does not clearly beat always answering "
            f"{majority['label']!r} (lead in points: {points(majority, 'detector_lead')}), and its {matched}."
        )
    if not beats_size:
        said.append(
            f"In accuracy, the {subject} found no signal beyond size: it does not clearly beat size alone "
            f"(lead in points: {points(size, 'detector_lead')})."
        )
    if beats_majority and beats_size:
        said.append(f"The {subject} beats size alone (lead in points: {points(size, 'detector_lead')}).")
    elif ranks:
        said.append(
            f"Its accuracy is not clearly above both baselines, but its ranking is of use: {matched}."
        )
    verdicts = detector["verdicts"]
    if verdicts["precision_interval"] and verdicts["precision_interval"][1] < precision:
        said.append(
            f"Its verdicts cannot be trusted on these cascades: {percent(verdicts, 'precision')} were right, "
            f"where {precision:.0%} was asked for."
        )
    if figures["effective_groups"] < FEW_GROUPS:
        said.append(
            f"The scored cascades are worth about {figures['effective_groups']:.0f} independent groups, "
            "too few for the intervals to be more than rough."
        )
    return {"leak": leak, "beats_majority": beats_majority, "beats_size": beats_size, "findings": said}


def about_queue(figures: Statistics) -> list[str]:
    """The conclusions about the queue and the forecast."""
    queue, forecast, suspect = figures["queue"], figures["forecast"], figures["suspect"]
    if queue is None:
        unmeasured = (
            f"The queue is not measured. That takes cascades that had {ages.FEWEST_POSTS} posts within "
            f"{span(ages.OLDEST_HOURS)}, and were then observed for {span(figures['ahead_hours'])} more. "
            "Give a shorter --ahead, or --as-of if collection went on for longer."
        )
        return [unmeasured] if figures["draws"] else []
    rule, name = queue["orders"][queue["better_plain_rule"]], ORDER_NAMES[queue["better_plain_rule"]].lower()
    if queue["later_suspect_posts"]:
        outcome = "clearly beats" if surely_above(rule, "priority_lead", 0) else "does not clearly beat"
        caught = queue["orders"]["priority"]["caught"]
        said = [
            f"The top tenth of the queue catches {caught:.0%} of the {suspect!r} posts to come, against "
            f"{rule['caught']:.0%} for {name}. It {outcome} that rule (lead in points: "
            f"{points(rule, 'priority_lead')})."
        ]
    else:
        said = [f"No {suspect!r} cascade had posts to come, so no order could catch any."]
    if queue["cascades"] < SHORT_QUEUE:
        said.append(
            f"Only {queue['cascades']} cascades could be queued, so those figures are rough. Label more, or "
            "give a shorter --ahead if many are recent."
        )
    if not surely_above(forecast, "msle_lead", 0):
        said.append("The forecast does not clearly beat a constant factor on the size so far.")
    return said


def about_split(split: Split, procedure: Procedure, *, split_named: bool) -> list[str]:
    """What the reader must know of how the cascades were split."""
    notes, trains = [], procedure.model != "detector"
    if trains and split.name == "random" and not split_named:
        notes.append(
            "The labels have no stories and the cascades do not span two weeks, so the split is random. "
            "If cascades share a claim, that flatters the results: add a story column to the labels."
        )
    if trains and split.cascades_of_seen_stories:
        notes.append(
            f"{split.cascades_of_seen_stories:,} tested cascades share a story with their training side, "
            "which flatters the results. --split story measures them on unseen stories."
        )
    if split.name == "test" and splits.has_stories(split.source) != splits.has_stories(split.target):
        notes.append("Only one corpus has stories in its labels, so stories that both share may remain.")
    if not split.dated:
        notes.append(
            "The date baseline is unavailable: the input has no dates, as every root is at time zero."
        )
    return notes


def about_detector(detector: Detector, tested: Cascades) -> list[str]:
    """A detector does not record its cascades, so only the dates can show that these are new to it."""
    described, notes = detector.describe(), []
    if described["trained_until"] is None or not splits.has_calendar(tested):
        notes.append("If the detector learned from these cascades, the figures flatter it.")
    else:
        first, last = (datetime.fromisoformat(described[end]) for end in ("trained_from", "trained_until"))
        if count := int(tested.info["start"].is_between(first, last).sum()):
            notes.append(
                f"{count:,} of these cascades date from the detector's training period, {first:%Y-%m-%d} to "
                f"{last:%Y-%m-%d}. If it learned from them or their stories, the figures flatter it."
            )
    if not described["own_forecaster"]:
        notes.append("It uses the bundled forecaster, which learned from the public corpora in the docs.")
    return notes


def about_labels(missing: dict[str, list[str]], procedure: Procedure, folds: int) -> list[str]:
    of_a_fold = " of at least one fold" if folds > 1 else ""
    places = {
        "training": "Labels that the detector does not know"
        if procedure.model == "detector"
        else f"Labels missing from the training side{of_a_fold}, or too rare there to learn",
        "test": "Labels missing from the test side",
    }
    return [f"{places[side]}: {', '.join(names)}." for side, names in missing.items() if names]


def surely_above(figures: Statistics, name: str, floor: float) -> bool:
    interval = figures.get(f"{name}_interval")
    return interval is not None and interval[0] > floor
