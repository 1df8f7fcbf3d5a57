"""What `fit` does with each partition: its rows, and its chart."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from rumorshape import epidemic, progress
from rumorshape.api.reading import Location
from rumorshape.cascades import Cascades
from rumorshape.checks import check_choice, check_flag, check_path
from rumorshape.durations import Duration, to_hours
from rumorshape.epidemic import FIT_HOURS, Bins, bins
from rumorshape.errors import OptionError

Method = Literal["least-squares", "likelihood"]


@dataclass(frozen=True)
class Fitter:
    """The options of `fit` that decide its rows, checked before anything is read."""

    model: str
    horizon: Duration | None
    method: Method | None
    intervals: bool
    bin: Duration | None
    jobs: int

    def __post_init__(self) -> None:
        check_flag("intervals", self.intervals)
        if self.method is not None:
            check_choice("--method", self.method, get_args(Method))
        if self.model not in tuple(epidemic.PARAMETERS):
            from rumorshape.epidemic.models import MODELS  # only these fits need their kernels

            check_choice("--model", self.model, [*MODELS, "all"])
        if self.method == "least-squares" and not self._least_squares_will_do:
            raise OptionError(
                "--method least-squares fits only si and seiz, without --intervals or --bin. Leave it out."
            )
        for option, duration in {"--horizon": self.horizon, "--bin": self.bin}.items():
            if duration is not None:
                to_hours(duration, option)

    @property
    def _least_squares_will_do(self) -> bool:
        return self.model in epidemic.PARAMETERS and not self.intervals and self.bin is None

    @property
    def by_least_squares(self) -> bool:
        return self.method != "likelihood" and self._least_squares_will_do

    def rows(self, data: Cascades | Bins) -> pl.DataFrame:
        if isinstance(data, Cascades):
            hours = data.hours(self.horizon or FIT_HOURS)
            head = pl.DataFrame({"cascade": data.ids, "hours": hours})
            if self.by_least_squares:
                return head.hstack(epidemic.fit(data, self.model, hours, self.jobs))
        elif self.method == "least-squares":
            raise OptionError(
                "--method least-squares is for posts, and this input is a series. Leave it out."
            )

        from rumorshape.epidemic import likelihood

        binned = bins.of(data, self.horizon, self.bin)
        if isinstance(data, Bins):
            window = binned.totals(binned.hours).round(9)
            head = pl.DataFrame({"cascade": data.ids, "hours": window, "start_hours": data.start_hours})
        if self.model == "all":
            fits = likelihood.compare_models(binned, intervals=self.intervals, jobs=self.jobs)
        else:
            fits = likelihood.fit_bins(binned, self.model, intervals=self.intervals, jobs=self.jobs)
        return head[np.repeat(np.arange(len(data)), fits.height // max(len(data), 1))].hstack(fits)


class Drawing:
    """Keeps the cascade that `fit` is to draw, as the partitions go by."""

    def __init__(
        self, path: Location | None, cascade: str | None, ahead: Duration | None, client: Any
    ) -> None:
        self._path, self._cascade, self._ahead = path, None if cascade is None else str(cascade), ahead
        self._chosen: Cascades | Bins | None = None
        self._posts, self._candidates = -1.0, 0
        if path is None:
            if cascade is not None or ahead is not None:
                raise OptionError("--plot-cascade and --ahead are for a chart. Give --plot FILE too.")
            return
        from rumorshape.charts.saving import check_chart_path

        check_path("--plot", path)
        check_chart_path(path)
        to_hours(ahead or "1h", "--ahead")
        if client is not None:
            raise OptionError("--plot draws on this machine. Leave out --scheduler.")

    def consider(self, data: Cascades | Bins) -> None:
        if self._path is None or not len(data):
            return
        self._candidates += len(data)
        sizes = data.sizes
        position = int(np.argmax(sizes)) if self._cascade is None else data.ids.index_of(self._cascade)
        if position is not None and sizes[position] > self._posts:
            self._chosen, self._posts = data[position], sizes[position]

    def save(self, fitter: Fitter) -> None:
        if self._path is None:
            return
        if self._chosen is None:
            raise OptionError(f"--plot-cascade is {self._cascade!r}, which the input does not have.")
        from rumorshape.charts.fits import fit_chart
        from rumorshape.charts.saving import save_chart

        chart = fit_chart(
            self._chosen,
            model=fitter.model,
            horizon=fitter.horizon,
            ahead=self._ahead,
            bin=fitter.bin,
            least_squares=fitter.by_least_squares,
        )
        save_chart(chart, self._path)
        if self._cascade is None and self._candidates > 1:
            progress.notes.info(f"Drew {self._chosen.ids[0]!r}, the largest. --plot-cascade picks another.")
