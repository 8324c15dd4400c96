"""A trained model as plain data, and its folder: safetensors weights and versioned JSON."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError
from safetensors import SafetensorError

from loadprism.io.atomic import atomic_folder
from loadprism.network.errors import InputError
from loadprism.network.site import Site
from loadprism.neural.blend import Blend
from loadprism.neural.descent import untrained
from loadprism.neural.migration import migrated
from loadprism.neural.model import EncoderModel
from loadprism.neural.places import Places
from loadprism.neural.rows import UNIT_POINTS
from loadprism.neural.settings import Settings
from loadprism.neural.site_weights import Prior

MODEL_FORMAT = 2
"""Raised when weights change their shapes or meaning. Every earlier format must still open."""
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"
POINTS = "sites.point_mw"
"""Among the weights: by identity, a hundredth of the site's size; 0 if it has no trained sizes."""
_Count = Annotated[int, Field(ge=1, le=100)]


class Description(BaseModel):
    """All of a model but its weights."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    settings: Settings
    places: Places
    devices: dict[str, tuple[_Count, _Count]]
    """The bands and shapes of each device whose sizes were trained."""
    blend: Blend
    trained_until: AwareDatetime
    """Training saw nothing later."""


@dataclass(frozen=True, repr=False)
class Trained:
    """NumPy arrays and a description, which any worker can turn back into the model."""

    description: Description
    weights: Mapping[str, np.ndarray]

    @cached_property
    def model(self) -> EncoderModel:
        about = self.description
        skeleton = eqx.filter_eval_shape(
            EncoderModel, about.settings, len(about.places.names), about.devices, jax.random.key(0)
        )
        with jax.default_device(jax.devices("cpu")[0]):
            model: EncoderModel = filled(skeleton, self.weights)
        return model

    def __reduce__(self) -> tuple[type[Trained], tuple[Description, Mapping[str, np.ndarray]]]:
        return Trained, (self.description, self.weights)

    def prior(self, site: Site, point_mw: float) -> tuple[Prior, float]:
        """What training found for a site, and its unit of power in MW. A new one gets the mean."""
        identity, points_mw = self.description.places.identity(site), self.weights[POINTS]
        weights = self.weights["sites.weights"]
        if not points_mw[identity]:
            mean = (points_mw > 0) @ weights / max(np.count_nonzero(points_mw), 1)
            return Prior(mean * (site.kind == "substation"), {}, False), UNIT_POINTS * point_mw
        sizes = {k: self.weights[f"sites.sizes.{k}"][identity] for k in self.description.devices}
        return Prior(weights[identity], sizes, True), UNIT_POINTS * float(points_mw[identity])

    def save(self, folder: str | Path) -> None:
        """Write the folder that `forecast` takes as its `model`."""
        weights = safetensors.numpy.save(
            {name: np.asarray(values, order="C") for name, values in self.weights.items()}
        )
        header = {
            "format": MODEL_FORMAT,
            "loadprism": version("loadprism"),
            "weights_sha256": _digest(weights),
        }
        text = json.dumps(header | {"model": self.description.model_dump(mode="json")}, indent=2)
        with atomic_folder(Path(folder)) as stage:
            (stage / WEIGHTS).write_bytes(weights)
            (stage / DESCRIPTION).write_text(f"{text}\n", encoding="utf-8")


def read_model(folder: Path) -> Trained:
    """Read a model's folder, and refuse one that is damaged or from a later release."""
    try:
        stored = json.loads((folder / DESCRIPTION).read_bytes())
        is_newer = stored["format"] > MODEL_FORMAT
        if not is_newer:
            return _checked(stored, (folder / WEIGHTS).read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read the model file {error.filename}: {error.strerror}. "
            "Give the folder that 'loadprism train' wrote."
        ) from error
    except (ValueError, KeyError, TypeError, IndexError, RecursionError, SafetensorError) as error:
        raise InputError(
            f"The model in {folder} is damaged: {_fault(error)}. "
            "Restore it from a copy, or train it again."
        ) from error
    raise InputError(
        f"{folder / DESCRIPTION} has format version {stored['format']}, which is newer than this "
        f"release reads ({MODEL_FORMAT}). Upgrade loadprism, or train the model again."
    )


def arrays_of(tree: Any) -> dict[str, np.ndarray]:
    """A tree's arrays, named by their paths."""
    leaves = jax.tree.leaves_with_path(eqx.filter(tree, eqx.is_array))
    return {_name(path): np.asarray(leaf) for path, leaf in leaves}


def filled[Tree](skeleton: Tree, arrays: Mapping[str, np.ndarray]) -> Tree:
    """The tree that `arrays_of` took apart."""

    def array(path: Any, leaf: Any) -> Any:
        if not hasattr(leaf, "shape"):
            return leaf
        found = arrays.get(_name(path))
        if found is None or found.shape != leaf.shape or not np.isfinite(found).all():
            raise ValueError(f"{WEIGHTS} has no finite {_name(path)} of shape {leaf.shape}")
        return jnp.asarray(found, leaf.dtype)

    tree: Tree = jax.tree.map_with_path(array, skeleton)
    return tree


def _checked(stored: Any, weights: bytes) -> Trained:
    if _digest(weights) != stored["weights_sha256"]:
        raise ValueError(f"{WEIGHTS} does not match the checksum in {DESCRIPTION}")
    about, arrays = stored["model"], safetensors.numpy.load(weights)
    if stored["format"] == 1:
        about, arrays = migrated(about, arrays)
    description = Description.model_validate(about)
    sites = len(description.places.names)
    if stored["format"] == 1:
        fresh = arrays_of(untrained(description.settings, sites, {}, 0))
        arrays = fresh | {POINTS: np.zeros(sites + 1, np.float32)} | arrays
    points_mw = arrays.get(POINTS, np.empty(0))
    if points_mw.shape != (sites + 1,) or not ((points_mw >= 0) & (points_mw < np.inf)).all():
        raise ValueError(f"{WEIGHTS} has no finite {POINTS} of shape {(sites + 1,)}")
    trained = Trained(description, arrays)
    _ = trained.model
    return trained


def _fault(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"in {DESCRIPTION}, {'.'.join(map(str, first['loc']))}: {first['msg']}"
    if isinstance(
        error, json.JSONDecodeError | UnicodeError | KeyError | TypeError | RecursionError
    ):
        return f"{DESCRIPTION} is not a whole description ({error})"
    return str(error)


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
