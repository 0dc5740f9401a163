"""What each lesson parameter means and may be. A name means the same in every lesson."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from gbtutor.arguments import require_choice, require_fraction, require_int, suggest
from gbtutor.course import sources
from gbtutor.data.registry import KINDS, resolve


def _device(name: str, value: Any) -> None:
    require_choice(name, str(value).split(":")[0], ["cpu", "cuda", "mps"])


def _method(name: str, value: Any) -> None:
    require_choice(name, str(value).upper(), ["ER", "SW", "PA"])


_positive = partial(require_int, low=1)

RULES: dict[str, Callable[[str, Any], None]] = {
    "seed": partial(require_int, high=2**31),
    "device": _device,
    "repeats": _positive,
    "steps": _positive,
    "sweep_steps": _positive,
    "epochs": _positive,
    "layers": _positive,
    "hidden": _positive,
    "method": _method,
    "trigger_fraction": require_fraction,
    "density": require_fraction,
    "intensity": partial(require_fraction, one=False),
    "target": require_int,
    "ratio": require_fraction,
    "samples": _positive,
    "alpha": partial(require_fraction, one=False),
    "views": _positive,
    "parts": _positive,
    "budget": require_fraction,
    "temperature": require_fraction,
}


def validate(lesson: str, values: Mapping[str, Any]) -> None:
    """Refuse an unknown name, a wrong type or an impossible value."""
    defaults = sources.defaults(lesson)
    for name, value in values.items():
        if name not in defaults:
            raise ValueError(
                f"Lesson {lesson} has no parameter {name!r}.{suggest(name, defaults)} "
                f"It has {', '.join(defaults)}."
            )
        if name == "dataset":
            resolve(value, KINDS[defaults[name]])
        else:
            RULES[name](name, value)


def from_text(lesson: str, texts: Mapping[str, str]) -> dict[str, Any]:
    """Parameters typed on a command line, converted to the types of their defaults and checked."""
    defaults, values = sources.defaults(lesson), dict[str, Any](texts)
    for name in values.keys() & defaults.keys():
        with suppress(ValueError):  # what cannot be converted stays text, and is refused below
            values[name] = type(defaults[name])(values[name])
    validate(lesson, values)
    return values
