"""Format 1's weights and description, as format 2's.

Format 1 corrected the structural forecast through the weather, and through a free head. The time,
space and weather encoders and the effective weather carry over. The head, the encoder of the site's
own residuals, and the inputs that described the structural forecast have no counterpart.
"""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import AwareDatetime, BaseModel, Field

from loadprism.neural.attention import NEIGHBOUR_WIDTH
from loadprism.neural.blend import Blend
from loadprism.neural.model import SITUATION
from loadprism.neural.places import Places
from loadprism.neural.settings import Settings
from loadprism.neural.time_and_space import DAILY_WAVES
from loadprism.neural.weather_tokens import WEATHER_SLOTS

_APPLIED_SHARE = 0.5
"""Of its `trust`, that a format 1 forecast applied."""
_OLD_WAVES, _OLD_SITUATION, _KEPT_SITUATION = 4, 8, [0, 3, 7]
_OBSERVED_LEAD = 1.9
"""The mean of log(1 + days) over a horizon. Format 1 gave observed weather a lead too."""
_OLD_VARIABLES = 17
"""With three for the contrasts between cells, which format 2 lacks."""
_OldShare = Annotated[float, Field(ge=0, le=1.5)]


class _Trust(BaseModel):
    shift: tuple[_OldShare, _OldShare, _OldShare]


class _Format1(BaseModel):
    settings: Settings
    places: Places
    trust: _Trust
    trained_until: AwareDatetime


def migrated(
    description: Any, old: Mapping[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The new description, and those of the new weights that the old model has."""
    stored = _Format1.model_validate(description)
    width, variables = stored.settings.width, len(WEATHER_SLOTS.variables)
    if old["time.layer.bias"].shape != (width,):
        raise ValueError(f"the weights have no time.layer.bias of shape {(width,)}")
    new = {
        k: v for k, v in old.items() if k.split(".")[0] in ("time", "space", "weather", "to_air")
    }
    query = np.append(np.arange(2 * width), np.add(2 * width, _KEPT_SITUATION))
    more_waves = np.repeat([_OLD_WAVES, 2 * _OLD_WAVES + 1], DAILY_WAVES - _OLD_WAVES)
    new["time.layer.weight"] = np.insert(old["time.layer.weight"], more_waves, 0, axis=1)
    new["space.identity"] = old["space.identity"][: len(stored.places.names) + 1]
    inputs = np.concatenate(
        [np.arange(width), width + query, 3 * width + _OLD_SITUATION + np.arange(3)]
    )
    new["to_air.layers.0.weight"] = np.pad(
        old["to_air.layers.0.weight"][:, inputs], ((0, 0), (0, NEIGHBOUR_WIDTH))
    )
    # The last three inputs were each driver's spread, as a share of the usual one: about 1 in a
    # forecast, and 0 under observed weather.
    of_spreads = old["to_air.layers.0.weight"][:, -3:].sum(axis=1)
    new["to_air.layers.0.bias"] = old["to_air.layers.0.bias"] + of_spreads
    new["to_air.layers.0.weight"][:, 3 * width + SITUATION.index("is_observed")] -= of_spreads
    for name in ("to_air.layers.1.weight", "to_air.layers.1.bias"):
        new[name] = old[name][:6]  # each driver's bias and gain, without its spread
    if stored.settings.encoder == "tokens":
        new["weather.variable"] = old["weather.variable"][:variables]
        new["weather.source"] = old["weather.source"][0]
        new["weather.asking.weight"] = old["weather.asking.weight"][:, query]
    else:
        channels = np.arange(old["weather.cell.weight_ih"].shape[1]) % _OLD_VARIABLES < variables
        new["weather.start.weight"] = old["weather.start.weight"][:, query]
        new["weather.cell.weight_ih"] = old["weather.cell.weight_ih"][:, channels]
        new["weather.value_decay"] = old["weather.value_decay"][:variables]
        new["weather.state_decay.weight"] = old["weather.state_decay.weight"][:, :variables]
    asking = (
        "weather.asking.weight" if stored.settings.encoder == "tokens" else "weather.start.weight"
    )
    for name, first in (("to_air.layers.0.weight", 3 * width), (asking, 2 * width)):
        lead, observed = (first + SITUATION.index(each) for each in ("lead", "is_observed"))
        new[name][:, observed] += _OBSERVED_LEAD * new[name][:, lead]
    blend = Blend(weather=(_APPLIED_SHARE * np.array(stored.trust.shift)).tolist())
    return {**stored.model_dump(exclude={"trust"}), "blend": blend, "devices": {}}, new
