"""The commands that look at event data, convert it and make it."""

from typing import Annotated, Any

from typer import Option

import rumorshape as rs
from rumorshape.cli import options, terminal

_INPUTS_LISTED = 20


@options.reads
def inspect(
    inputs: options.Inputs, labels: options.Labels = None, json: options.Json = False, **reading: Any
) -> None:
    """Say what the input holds, and count every skip and repair."""
    found = rs.inspect(inputs, labels, **reading)
    if json:
        terminal.print_json(found.to_dict())
        return
    lines = [f"{found.cascades:,} cascades, {found.posts:,} posts"]
    if found.labels:
        lines.append("Labels: " + ", ".join(f"{count:,} {label}" for label, count in found.labels.items()))
    for source in found.inputs[:_INPUTS_LISTED]:
        since = f" from {source.observed_from}" if source.observed_from else ""
        window = f"recorded{since} until {source.observed_until}" if source.observed_until else "complete"
        lines += [
            "",
            f"{source.name} ({source.format}): {source.rows:,} rows, {source.cascades:,} cascades",
            f"  edges {source.edges or 'unknown'}; {window}",
            f"  {source.parents_missing:,} parents missing, {source.roots_missing:,} roots missing, "
            f"{source.start_missed:,} starts not observed, {source.incomplete:,} cascades mostly absent",
        ]
    if len(found.inputs) > _INPUTS_LISTED:
        lines.append(f"\n{len(found.inputs) - _INPUTS_LISTED:,} more inputs, which --json lists.")
    lines += ["", "Skipped, repaired or noted:" if found.counts else "Nothing was skipped or repaired."]
    lines += [f"{entry.count:>11,} {cause} (first: {entry.example})" for cause, entry in found.counts.items()]
    print(terminal.printable("\n".join(lines)))


@options.reads
def convert(inputs: options.Inputs, output: options.Output = None, **reading: Any) -> None:
    """Write any input as an event table, before repair and without its text."""
    terminal.deliver(lambda: rs.convert(inputs, **reading), output)


def simulate(
    output: options.Output = None,
    cascades: Annotated[int, Option("--cascades", "-n", min=1, metavar="N", help="How many.")] = 100,
    size: Annotated[
        int | None, Option(min=1, metavar="N", help="Posts in each. Default: varied, about 330.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Make synthetic cascades from a branching process with heavy-tailed delays."""
    from rumorshape.cascades import simulation

    terminal.deliver(lambda: simulation.simulate(cascades, size, seed), output)
