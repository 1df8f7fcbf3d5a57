"""Help without Python's types. Left alone, Typer writes ``<bool>`` beside a flag that takes no value."""

from typing import Any

from typer import Typer
from typer.core import TyperArgument, TyperCommand, TyperGroup


def _without_types(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        parameter._get_constraint_help = list  # such as [x>=1]
        if isinstance(parameter, TyperArgument) or parameter.is_flag:
            parameter.display_type_rich = lambda ctx: None
        elif parameter.metavar is None and (choices := parameter.type_descriptor.choices):
            parameter.metavar = "|".join(choices)
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [it for it in self.params if isinstance(it, TyperArgument)]
        return ["[OPTIONS]", *(f"{it.metavar}" if it.required else f"[{it.metavar}]" for it in arguments)]


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))


def make_plain(app: Typer) -> None:
    app.info.cls = _Group
    for command in app.registered_commands:
        command.cls = _Command
