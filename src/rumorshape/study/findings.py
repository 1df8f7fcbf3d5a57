"""What an evaluation's figures do and do not show, said in words."""

from rumorshape.errors import LabelError
from rumorshape.study import plans
from rumorshape.study.measures import Figures
from rumorshape.study.plans import Plan
from rumorshape.study.wording import UNDEFINED, fraction, percent, points
from rumorshape.validation import splits

#: The labels leak when the date alone beats the majority label by this much, and beyond doubt.
LEAK = 0.10
#: A ranking is of use when its AUC among cascades of like size is surely above this.
USEFUL_AUC = 0.6
#: With fewer effective groups than this, the intervals are themselves uncertain.
FEW_GROUPS = 10


def about_figures(figures: Figures, suspect: str, precision: float) -> Figures:
    """The conclusions at one horizon, as flags and as sentences."""
    detector, (majority, size, date) = figures["detector"], figures["baselines"].values()
    leak = _surely_above(date, "above_majority", 0) and date["above_majority"] >= LEAK
    beats_majority, beats_size = (_surely_above(each, "detector_lead", 0) for each in (majority, size))
    # Accuracy cannot reward a good ranking of a rare label, so the AUC has a say too.
    ranks = _surely_above(detector["labels"][suspect], "size_matched_auc", USEFUL_AUC)
    area = fraction(detector["labels"][suspect], "size_matched_auc").replace(UNDEFINED, "undefined")
    matched = f"AUC for {suspect!r} among cascades of like size is {area}"
    said = []
    if leak:
        said.append(
            f"The labels leak through the date: copying the label of the training cascade nearest in time "
            f"scores {percent(date, 'accuracy')}, against {majority['accuracy']:.1%} for the majority label. "
            "The detector sees no date, but accounts and habits of a period can stand in for one."
        )
    if not beats_majority and not ranks:
        said.append(
            "There is little or no signal: the detector does not clearly beat always answering "
            f"{majority['label']!r} (lead in points: {points(majority, 'detector_lead')}), and its {matched}."
        )
    if not beats_size:
        said.append(
            "In accuracy, the detector found no signal beyond size: it does not clearly beat size alone "
            f"(lead in points: {points(size, 'detector_lead')})."
        )
    if beats_majority and beats_size:
        said.append(f"The detector beats size alone (lead in points: {points(size, 'detector_lead')}).")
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


def about_plan(plan: Plan, failures: dict[int, LabelError], *, split_chosen: bool) -> list[str]:
    """What the reader must know of how the cascades were split."""
    notes = [f"Fold {number} gave no predictions. {error}" for number, error in failures.items()]
    if plan.split == "random" and not split_chosen:
        notes.append(
            "The labels have no stories and the cascades do not span two weeks, so the split is random. "
            "If cascades share a claim, that flatters the detector: add a story column to the labels."
        )
    if seen := cascades_of_seen_stories(plan):
        notes.append(
            f"{seen:,} tested cascades share a story with their training side, which flatters the detector. "
            "--split story measures it on unseen stories."
        )
    if plan.split == "test" and splits.has_stories(plan.source) != splits.has_stories(plan.target):
        notes.append("Only one corpus has stories in its labels, so stories that both share may remain.")
    for side, names in missing_labels(plan).items():
        if names:
            where = f"the {side} side" + (" of at least one fold" if len(plan.folds) > 1 else "")
            rare = ", or too rare there to learn" if side == "training" else ""
            notes.append(f"Labels missing from {where}{rare}: {', '.join(names)}.")
    if not (splits.has_calendar(plan.source) and splits.has_calendar(plan.target)):
        notes.append(
            "The date baseline is unavailable: the input has no dates, as every root is at time zero."
        )
    return notes


def missing_labels(plan: Plan) -> dict[str, list[str]]:
    """The labels that some fold cannot learn, and those that no fold tests."""
    source, target = plans.labels_of(plan.source), plans.labels_of(plan.target)
    names = {*source, *target}
    always_trained = names.intersection(*(source.gather(fold.train) for fold in plan.folds))
    ever_tested = set().union(*(target.gather(fold.test) for fold in plan.folds))
    return {"training": sorted(names - always_trained), "test": sorted(names - ever_tested)}


def cascades_of_seen_stories(plan: Plan) -> int:
    source, target = plans.stories(plan.source), plans.stories(plan.target)
    return sum(
        int(target.gather(fold.test).is_in(source.gather(fold.train).drop_nulls().implode()).sum())
        for fold in plan.folds
    )


def _surely_above(figures: Figures, name: str, floor: float) -> bool:
    interval = figures.get(f"{name}_interval")
    return interval is not None and interval[0] > floor
