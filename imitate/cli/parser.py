"""From the command line to a call. Options and help come from the functions' own signatures."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Annotated, Any, get_args

from cyclopts import App, Parameter

import imitate
from imitate.data.reading import Reading
from imitate.learn.settings import TrainSettings

DATA_COMMANDS = ("info", "view", "replay", "edit", "convert", "render")


@dataclass(frozen=True)
class Request:
    call: Callable[[], Any]
    json: bool


def parse(arguments: Sequence[str]) -> Request | None:
    """None once help or the version has been shown."""
    app = App(
        name="imitate",
        help="Teach a robot by showing it. To see it all work, run `imitate quickstart`.",
        version=lambda: version("imitate-robot"),
        default_parameter=Parameter(negative=()),
        help_format="plaintext",
        print_error=False,
        exit_on_error=False,
        result_action="return_value",
    )
    data = App(name="data", help="Look at, check and change datasets.", sort_key=3)
    app.command(_command(imitate.quickstart), sort_key=0)
    app.command(_command(imitate.tasks), sort_key=1)
    app.command(_command(imitate.record), sort_key=2)
    app.command(data)
    for place, name in enumerate(DATA_COMMANDS):
        data.command(_command(getattr(imitate, f"data_{name}"), Reading), name=name, sort_key=place)
    app.command(_command(imitate.train, TrainSettings), sort_key=4)
    app.command(_command(imitate.evaluate, Reading), name="eval", sort_key=5)
    app.command(_command(imitate.dagger), sort_key=6)
    app.command(_command(imitate.one_shot), sort_key=7)
    app.command(_command(imitate.multiply), sort_key=8)
    app.command(_command(imitate.finetune), sort_key=9)
    app.command(_command(imitate.sim_robot), sort_key=12)
    app.command(_command(imitate.calibration_board), sort_key=16)
    app.command(_command(imitate.calibrate, Reading), sort_key=17)
    app.command(_command(imitate.draft_profile), sort_key=14)
    app.command(_command(imitate.deploy), sort_key=13)
    app.command(_command(imitate.identify, Reading), sort_key=15)
    app.command(_command(imitate.export), sort_key=20)
    return app(list(arguments))


def _command(function: Callable[..., Any], settings: type | None = None) -> Callable[..., Request]:
    """`function` with `--json` added, and the fields of `settings` in place of its `**settings`."""

    @functools.wraps(function)
    def request(*args: Any, json: bool = False, settings: Any = None, **options: Any) -> Request:
        given = asdict(settings) if settings else {}
        return Request(functools.partial(function, *args, **options, **given), json)

    def option(name: str, hint: Any, default: object) -> inspect.Parameter:
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=hint
        )

    signature = inspect.signature(function)
    parameters = [_typable(p) for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    as_json = Parameter(help="Print the result as one JSON object.")
    parameters.append(option("json", Annotated[bool, as_json], False))
    if settings:
        flattened = Parameter(name="*", group="Settings, taken from the data unless given")
        parameters.append(option("settings", Annotated[settings | None, flattened], None))
    request.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    request.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return request


def _typable(parameter: inspect.Parameter) -> inspect.Parameter:
    """Where Python may give a function or its name, the command line has only the name."""
    takes_function = Callable[..., Any] in get_args(parameter.annotation)
    return parameter.replace(annotation=str | None) if takes_function else parameter
