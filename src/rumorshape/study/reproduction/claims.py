"""A verdict on each of the paper's claims, by rules that the page states."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import stdtrit

from rumorshape.kernels import Floats
from rumorshape.study.reproduction.corpus import COMBINED_LIMITS, FIT_HORIZONS, MODELS, SHOWN_HOURS, Corpus
from rumorshape.study.reproduction.trials import NEIGHBOURS, TEST_SHARE, fitted_row, graph_row, neighbours_row
from rumorshape.study.wording import points
from rumorshape.validation import metrics

#: Rank correlations from this size up count as correlated.
CORRELATED = 0.3
#: A score separates two labels from this AUC up: the usual threshold for acceptable discrimination.
SEPARATES = 0.7

# By task: the table of its epidemic rows and the table of its graph rows.
_TASKS = {"four labels": (3, 7), "true or false": (4, 6)}
_PAIRED = (
    "in points of accuracy on the same splits, averaged over 4, 48 and 72 h. The claim holds where the 95% "
    "interval is above zero, and is judged on the paper's own setup, with the look-ahead."
)


@dataclass(frozen=True)
class Claim:
    statement: str
    #: ``Supported``, ``Partly supported`` or ``Not supported``.
    verdict: str
    finding: str
    rule: str
    #: A table of text, with its header first.
    evidence: list[list[str]]


@dataclass(frozen=True)
class Gain:
    """A mean difference in accuracy, in points, and its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def over_splits(cls, differences: Floats) -> "Gain":
        """Splits of one corpus overlap, so the variance has Nadeau and Bengio's (2003) correction."""
        count, mean = len(differences), float(differences.mean())
        error = differences.std(ddof=1) * np.sqrt(1 / count + TEST_SHARE / (1 - TEST_SHARE))
        reach = float(stdtrit(count - 1, 0.975) * error)
        return cls(mean, mean - reach, mean + reach)

    @property
    def clear(self) -> bool:
        return self.low > 0

    def __str__(self) -> str:
        return points({"gain": self.mean / 100, "gain_interval": [self.low / 100, self.high / 100]}, "gain")


def judge(corpora: list[Corpus], trials: pl.DataFrame) -> list[Claim]:
    return [
        _seiz_fits_better(corpora),
        _graph_beats_epidemic(corpora, trials),
        _uncorrelated(corpora),
        _combining_helps(corpora, trials),
        _false_is_slower(corpora),
        _ratio_separates(corpora, trials),
    ]


def verdict(held: Sequence[bool]) -> str:
    return "Supported" if all(held) else "Partly supported" if any(held) else "Not supported"


def _seiz_fits_better(corpora: list[Corpus]) -> Claim:
    evidence = [["Corpus", *(f"{hours:g} h" for hours in FIT_HORIZONS)]]
    ratios = []
    for corpus in corpora:
        seiz, si = (
            [corpus.fits[model, hours]["rmse"].drop_nulls().to_numpy().mean() for hours in FIT_HORIZONS]
            for model in ("seiz", "si")
        )
        ratios += (row := np.divide(seiz, si).tolist())
        evidence.append([corpus.title, *(f"{ratio:.0%}" for ratio in row)])
    lower = [ratio < 1 for ratio in ratios]
    return Claim(
        "SEIZ fits better than SI",
        verdict(lower),
        f"SEIZ has the lower mean error in {_count(lower)} settings, at {min(ratios):.0%} to "
        f"{max(ratios):.0%} of SI's. It has ten unknowns to SI's three, so a closer fit does not show that "
        "it is the truer model.",
        "SEIZ's mean RMSE as a share of SI's. The claim holds where it is under 100%.",
        evidence,
    )


def _graph_beats_epidemic(corpora: list[Corpus], trials: pl.DataFrame) -> Claim:
    evidence = [
        ["Corpus and task", "Over SI", "Over SEIZ", "Over SI, no look-ahead", "Over SEIZ, no look-ahead"]
    ]
    gains: dict[bool, list[Gain]] = {True: [], False: []}
    for corpus in corpora:
        for task, (fitted_table, graph_table) in _TASKS.items():
            evidence.append([f"{corpus.title}, {task}"])
            for ahead in gains:
                graph = _accuracy(
                    trials, corpus, graph_table, [graph_row(h, look_ahead=ahead) for h in COMBINED_LIMITS]
                )
                for model in MODELS:
                    fitted = _accuracy(
                        trials, corpus, fitted_table, [fitted_row(model, h) for h in COMBINED_LIMITS]
                    )
                    gains[ahead].append(Gain.over_splits(graph - fitted))
                    evidence[-1].append(str(gains[ahead][-1]))
    return Claim(
        "Graph features beat epidemic ones",
        verdict([gain.clear for gain in gains[True]]),
        f"Graph features lead by {_summary(gains[True])}. "
        f"Without the look-ahead they lead by {_summary(gains[False])}.",
        f"The graph features' lead, {_PAIRED}",
        evidence,
    )


def _uncorrelated(corpora: list[Corpus]) -> Claim:
    evidence = [["Corpus and model", f"Pairs at {CORRELATED} or more", "Strongest pair", "Spearman's ρ"]]
    held, strongest = [], dict.fromkeys(MODELS, 0.0)
    for corpus in corpora:
        for (model,), pairs in corpus.correlations().group_by("model", maintain_order=True):
            strong = (pairs["rho"].abs() >= CORRELATED).to_list()
            _, parameter, feature, rho = pairs.sort(-pl.col("rho").abs().round(9), maintain_order=True).row(0)
            held.append(not any(strong))
            strongest[model] = max(strongest[model], abs(rho))
            evidence.append(
                [
                    f"{corpus.title}, {model.upper()}",
                    _count(strong),
                    f"{parameter} and {feature}",
                    f"{rho:+.2f}",
                ]
            )
    return Claim(
        "Epidemic and graph features are uncorrelated",
        verdict(held),
        f"The strongest rank correlation with a graph feature is {strongest['si']:.2f} for an SI parameter "
        f"and {strongest['seiz']:.2f} for a SEIZ one.",
        f"Both sets at {SHOWN_HOURS:g} h. The claim holds where no pair reaches {CORRELATED} in size.",
        evidence,
    )


def _combining_helps(corpora: list[Corpus], trials: pl.DataFrame) -> Claim:
    evidence = [["Corpus and task", "Gain", "Gain, no look-ahead"]]
    gains: dict[bool, list[Gain]] = {True: [], False: []}
    for corpus in corpora:
        for task, (_, table) in _TASKS.items():
            for ahead in gains:
                both, graph = (
                    _accuracy(
                        trials,
                        corpus,
                        table,
                        [graph_row(h, seiz=seiz, look_ahead=ahead) for h in COMBINED_LIMITS],
                    )
                    for seiz in (True, False)
                )
                gains[ahead].append(Gain.over_splits(both - graph))
            evidence.append([f"{corpus.title}, {task}", str(gains[True][-1]), str(gains[False][-1])])
    return Claim(
        "Combining the two helps",
        verdict([gain.clear for gain in gains[True]]),
        f"Adding SEIZ to the graph features changes accuracy by {_summary(gains[True])}. "
        f"Without the look-ahead the change is {_summary(gains[False])}.",
        f"The gain of graph + SEIZ over graph alone, {_PAIRED}",
        evidence,
    )


def _false_is_slower(corpora: list[Corpus]) -> Claim:
    minutes = pl.col("minutes")
    views = {
        "Mean (the paper's measure)": (np.inf, minutes.mean()),
        "Median": (np.inf, minutes.median()),
        f"Mean, first {SHOWN_HOURS:g} h": (SHOWN_HOURS, minutes.mean()),
    }
    evidence = [["Corpus and level", *views]]
    slowest: dict[str, list[bool]] = {view: [] for view in views}
    for corpus in corpora:
        times = {hours: corpus.level_times(hours) for hours in (np.inf, SHOWN_HOURS)}
        for level in (0, 1):
            evidence.append([f"{corpus.title}, level {level}"])
            for view, (hours, average) in views.items():
                by_label = dict(
                    times[hours].filter(level=level).group_by("label").agg(average).sort("label").rows()
                )
                false = by_label.pop("false", np.nan)
                label, other = max(by_label.items(), key=lambda item: item[1], default=("none", np.nan))
                slowest[view].append(false > other)
                evidence[-1].append(f"{false:,.0f} against {other:,.0f} ({label})")
    mean, median, early = slowest.values()
    return Claim(
        "False rumors are slower at the first two levels",
        verdict(mean + median + early),
        f"By the paper's measure, false is the slowest label in {_count(mean)} cases. A few long-lived "
        f"cascades can decide a mean: by the median it is slowest in {_count(median)}, and within the first "
        f"{SHOWN_HOURS:g} h in {_count(early)}.",
        "Diffusion time in minutes per user: false against the slowest other label. The claim holds where "
        "false is the greater.",
        evidence,
    )


def _ratio_separates(corpora: list[Corpus], trials: pl.DataFrame) -> Claim:
    evidence = [
        ["Corpus", *(f"{count} neighbours" for count in NEIGHBOURS), "AUC of R_SI, over the horizons"]
    ]
    gains, areas = [], []
    for corpus in corpora:
        counts = [int((corpus.labels == label).sum()) for label in ("true", "false")]
        majority = 100 * max(counts) / sum(counts)
        own_gains = [
            Gain.over_splits(
                _accuracy(trials, corpus, 5, [neighbours_row(count, h) for h in FIT_HORIZONS]) - majority
            )
            for count in NEIGHBOURS
        ]
        own_areas = [_ratio_auc(corpus, hours) for hours in FIT_HORIZONS]
        evidence.append([corpus.title, *map(str, own_gains), f"{min(own_areas):.2f} to {max(own_areas):.2f}"])
        gains += own_gains
        areas += own_areas
    return Claim(
        "R_SI separates true from false",
        verdict([gain.clear for gain in gains] + [area >= SEPARATES for area in areas]),
        f"Nearest neighbours on R_SI lead the majority label by {_summary(gains)}. As a score for true, "
        f"R_SI has an AUC of {min(areas):.2f} to {max(areas):.2f}, where 0.50 is chance.",
        "The lead over the majority label in points of accuracy, averaged over the five horizons. The claim "
        f"holds where a lead's 95% interval is above zero, and where the AUC reaches {SEPARATES}.",
        evidence,
    )


def _ratio_auc(corpus: Corpus, hours: float) -> float:
    rows = corpus.fits["seiz", hours].select("r_si", label=corpus.labels).drop_nulls()
    rows = rows.filter(pl.col("label").is_in(["true", "false"]))
    return metrics.auc((rows["label"] == "true").to_numpy(), rows["r_si"].to_numpy())


def _accuracy(trials: pl.DataFrame, corpus: Corpus, table: int, rows: list[str]) -> Floats:
    """The mean accuracy of `rows` on each split."""
    chosen = trials.filter(pl.col("row").is_in(rows), table=table, dataset=corpus.name)
    return chosen.group_by("split").agg(pl.col("accuracy").mean()).sort("split")["accuracy"].to_numpy()


def _summary(gains: list[Gain]) -> str:
    means = [gain.mean for gain in gains]
    clear = _count([gain.clear for gain in gains])
    return f"{min(means):+.1f} to {max(means):+.1f} points, clearly above zero in {clear} comparisons"


def _count(held: Sequence[bool]) -> str:
    return f"{sum(held)} of {len(held)}"
