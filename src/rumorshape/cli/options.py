"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from rumorshape.errors import OptionError, OutputError
from rumorshape.scoring import ScoreOptions

Inputs = Annotated[
    list[str],
    Argument(metavar="INPUT...", help="Files, folders, globs, or - for standard input.", show_default=False),
]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write .csv, .tsv, .parquet, .jsonl or .xlsx, by suffix."),
]
Horizon = Annotated[
    str | None, Option(metavar="DURATION", help="Use only this long after each root: 30m, 4h, 10d.")
]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, metavar="N", help="Threads. Default: every core.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seed of the random choices.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS", help="Run on this Dask cluster. -o may then be a folder, for partitioned Parquet."
    ),
]

Labels = Annotated[
    Path | None, Option(metavar="FILE", help="A table of cascade, label and, if known, story.")
]
Method = Annotated[
    Literal["shape", "paper"], Option(help="shape: structure and timing. paper: graph and SEIZ features.")
]
History = Annotated[
    bool,
    Option("--history/--no-history", help="Also learn from which accounts spread the labelled cascades."),
]
Suspect = Annotated[str, Option(metavar="LABEL", help="The label that ranks the queue.")]

DetectorFile = Annotated[
    Path | None,
    Option("--detector", metavar="FILE", help="A file from train. Default: the bundled detector."),
]
Stories = Annotated[
    Path | None, Option(metavar="FILE", help="A table of cascade and story. Gives one row per story.")
]
Precision = Annotated[
    float, Option(metavar="SHARE", help="Give a verdict only where its held-out precision reaches this.")
]
BaseRate = Annotated[
    float | None, Option(metavar="SHARE", help="The share of the suspect label in your data, such as 0.05.")
]
Extrapolate = Annotated[
    bool, Option("--extrapolate", help="Give probabilities to cascades that are out of scope too.")
]


def _reading_option(
    name: str, kind: Any, metavar: str | None, help: str, default: Any = None
) -> inspect.Parameter:
    option = Option("--" + name.replace("_", "-"), metavar=metavar, help=help, rich_help_panel="Reading")
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )


_READING = [
    _reading_option("format", str | None, "NAME", "Override the recognition of the format."),
    _reading_option(
        "column", list[str] | None, "ROLE=NAME", "Name a table's column, as in post=tweet. Repeatable."
    ),
    _reading_option(
        "time_unit", str | None, "UNIT", "The unit of numeric times: ns, us, ms, s, min, h or d."
    ),
    _reading_option(
        "date_order", Literal["day-first", "month-first"] | None, None, "How to read 01/02/2024."
    ),
    _reading_option("skip_damaged", bool, None, "Count damaged JSON lines and carry on.", default=False),
    _reading_option("as_of", str | None, "TIME", "When observation ended. Default: the input's latest time."),
    _reading_option("since", str | None, "TIME", "When observation began. Older roots are out of scope."),
    _reading_option(
        "edges", Literal["observed", "flat"] | None, None, "Whether the trees are real or imposed."
    ),
    _reading_option(
        "early_posts",
        Literal["clamp", "shift"] | None,
        None,
        "Posts dated before their root get delay zero (clamp, the default), or shift the cascade.",
    ),
]


def reads(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the reading options. It gets those that were set as ``**reading``, for `rs.read`."""

    @wraps(command)
    def with_reading(**options: Any) -> None:
        reading = {option.name: options.pop(option.name) for option in _READING}
        reading["columns"] = dict(map(_role_and_name, reading.pop("column") or []))
        _protect_inputs(options)
        command(**options, **{name: value for name, value in reading.items() if value})

    return _with_options(with_reading, command, _READING)


_TYPED_AS = {"horizon": str | None, "ahead": str}
_METAVARS = {"horizon": "DURATION", "ahead": "DURATION", "precision": "SHARE", "base_rate": "SHARE"}


def scores(*without: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the fields of `ScoreOptions` as options. It gets them as one object, ``scoring``.

    Put this below `reads`. With ``--show-text``, the command also gets that keyword among ``**reading``.
    """
    added = [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=field.default,
            annotation=Annotated[
                _TYPED_AS.get(field.name, field.type),
                Option(
                    metavar=_METAVARS.get(field.name), help=field.metadata["help"], rich_help_panel="Scoring"
                ),
            ],
        )
        for field in fields(ScoreOptions)
        if field.name not in without
    ]
    text = _reading_option("show_text", bool, None, "Add each root's author and opening words.", False)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_scoring(**options: Any) -> None:
            scoring = ScoreOptions(**{option.name: options.pop(option.name) for option in added})
            shown = {"show_text": True} if options.pop("show_text", False) else {}
            command(**options, **shown, scoring=scoring)

        return _with_options(with_scoring, command, added if "show_text" in without else [*added, text])

    return decorate


def _with_options(
    wrapper: Callable[..., None], command: Callable[..., None], added: list[inspect.Parameter]
) -> Callable[..., None]:
    """Typer reads a command's options from its signature."""
    own = inspect.signature(command).parameters.values()
    parameters = [*(it for it in own if it.kind is not it.VAR_KEYWORD and it.name != "scoring"), *added]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _role_and_name(pair: str) -> tuple[str, str]:
    role, equals, name = pair.partition("=")
    if not equals:
        raise OptionError(f"--column is {pair!r}. Give ROLE=NAME, as in --column post=tweet_id.")
    return role.strip().lower(), name


def _protect_inputs(options: dict[str, Any]) -> None:
    """Refuse an output that would replace something the command reads."""
    output = options.get("output")
    if not isinstance(output, Path) or not output.is_file():
        return
    from rumorshape.readers import input_files

    paths: Sequence[Path] = input_files([name for name in options.get("inputs", []) if name != "-"])
    others = [value for name, value in options.items() if isinstance(value, Path) and name != "output"]
    if any(path.exists() and path.samefile(output) for path in [*paths, *others]):
        raise OutputError(f"{output} is an input of this command. Write the result to another file.")
