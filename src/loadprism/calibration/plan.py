"""A study's plan: the arms, thresholds and predictions that are fixed before any fit."""

import hashlib
import tomllib
from collections.abc import Callable, Iterable
from importlib import resources
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from loadprism.calibration.arms import ARMS, INTERVALS, TRUTHS
from loadprism.calibration.draws import NOISES
from loadprism.calibration.figures import FIGURES
from loadprism.calibration.gate import HIGHEST_COVERAGE, LOWEST_COVERAGE
from loadprism.devices import DEVICES, families
from loadprism.network.errors import InputError


def _among(choices: Callable[[], Iterable[str]]) -> AfterValidator:
    """A misspelt label would match nothing, and so excuse a prediction from its test."""

    def check(name: str) -> str:
        if name not in (names := list(choices())):
            raise ValueError(f"{name!r} should be one of {', '.join(names)}")
        return name

    return AfterValidator(check)


ArmName = Annotated[str, _among(ARMS.keys)]
TruthName = Annotated[str, _among(TRUTHS.keys)]
IntervalName = Annotated[str, _among(INTERVALS.keys)]
FamilyName = Annotated[str, _among(families)]
Share = Annotated[float, Field(ge=0, le=1)]
QuantityName = Annotated[
    str, _among(lambda: (q.name for d in DEVICES for q in d.quantities if q.family))
]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Thresholds(_Table):
    lowest_coverage: Share = LOWEST_COVERAGE
    highest_coverage: Share = HIGHEST_COVERAGE
    precise_heating: float = families()["heating"].precise
    """The median relative width up to which a family is precise, and past which it is weak."""
    precise_capacity: float = families()["capacity"].precise
    absorption_heating: Share = families()["heating"].absorption
    """The r up to which the seasonal terms absorb much of a family's information."""
    absorption_capacity: Share = families()["capacity"].absorption
    register_band: Share = 0.2

    def precise(self, family: str) -> float:
        """Energy is held to capacity's limit. A family that has no key keeps its own."""
        key = "capacity" if family == "energy" else family
        return float(getattr(self, f"precise_{key}", families()[family].precise))

    def absorption(self, family: str) -> float:
        return float(getattr(self, f"absorption_{family}", families()[family].absorption))

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.lowest_coverage > self.highest_coverage:
            raise ValueError("lowest_coverage should not be above highest_coverage")
        return self


class Decision(_Table):
    """The cells whose coverage decides the verdict."""

    arm: ArmName = "G-full"
    truth: TruthName = "T-HD"
    interval: IntervalName = "I1"


class Prediction(_Table):
    """It holds if every value of the figure that has these labels is within the limits."""

    claim: str
    figure: Annotated[str, _among(FIGURES.keys)]
    arm: Annotated[str, _among(lambda: (*ARMS, "G-0-30", "G-H-30", "G-D-30"))] | None = None
    truth: TruthName | None = None
    noise: Annotated[str, _among(lambda: NOISES)] | None = None
    interval: IntervalName | list[IntervalName] | None = None
    family: FamilyName | list[FamilyName] | None = None
    quantity: QuantityName | None = None
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("a prediction needs at_least, at_most or both")
        return self


class Plan(_Table):
    """Whatever is run and not named here is reported as post hoc."""

    arms: tuple[ArmName, ...] = ("G-full",)
    truths: tuple[TruthName, ...] = (*TRUTHS,)
    intervals: tuple[IntervalName, ...] = (*INTERVALS,)
    post_hoc_arms: tuple[ArmName, ...] = (*ARMS,)
    """Further arms to run. G-full always runs: the controls and comparisons need it."""
    sites: int = Field(default=8, ge=1, le=30)
    """A larger network is sampled."""
    decision: Decision = Decision()
    thresholds: Thresholds = Thresholds()
    predictions: tuple[Prediction, ...] = ()

    @model_validator(mode="after")
    def _decides_on_what_it_names(self) -> Self:
        arm, truth, interval = self.decision.arm, self.decision.truth, self.decision.interval
        if self.is_post_hoc(arm, truth, interval):
            raise ValueError(
                f"the decision ({arm}, {truth}, {interval}) should be among the plan's arms, "
                "truths and intervals; add it to them, or choose another in [decision]"
            )
        if truth not in ARMS[arm].truths:
            raise ValueError(f"the decision's arm {arm} is fitted only to {ARMS[arm].truths}")
        if not ARMS[arm].bootstrapped and not interval.startswith("card"):
            raise ValueError(f"the decision's arm {arm} has only the card's intervals")
        return self

    @property
    def arms_run(self) -> list[str]:
        return [name for name in ARMS if name in {"G-full", *self.arms, *self.post_hoc_arms}]

    def is_post_hoc(self, arm: str, truth: str = "", interval: str = "") -> bool:
        """An empty label does not apply."""
        named = ((arm, self.arms), (truth, self.truths), (interval, self.intervals))
        return any(label and label not in names for label, names in named)


def read_plan(path: str | Path | None) -> tuple[Plan, str]:
    """A plan and the SHA-256 of its file. Without a path, the reference study's."""
    file = Path(path) if path else resources.files("loadprism.calibration") / "plan.toml"
    try:
        content = file.read_bytes()
        plan = Plan.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read the plan {file}: {error.strerror}.") from error
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"The plan {file} should be TOML, saved as UTF-8: {error}.") from error
    except ValidationError as error:
        problem = min(error.errors(), key=lambda found: found["type"] != "value_error")
        place = " ".join(str(p + 1 if isinstance(p, int) else p) for p in problem["loc"][:3])
        cause = problem["msg"].removeprefix("Value error, ")
        raise InputError(
            f"The plan {file}{f', at {place}' if place else ''}: {cause}. "
            "docs/study.md lists a plan's keys."
        ) from error
    return plan, hashlib.sha256(content).hexdigest()
