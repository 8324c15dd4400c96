"""A trained model as plain data, and its folder: safetensors weights and versioned JSON."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError

from loadprism.io.atomic import atomic_folder
from loadprism.network.errors import InputError
from loadprism.neural.model import EncoderModel
from loadprism.neural.places import Places
from loadprism.neural.settings import Settings
from loadprism.neural.shrinkage import Shrinkage

MODEL_FORMAT = 1
"""Raised when weights change their shapes or meaning. Every earlier format must still open."""
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"
Tree = TypeVar("Tree")


class Description(BaseModel):
    """All of a model but its weights."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    settings: Settings
    places: Places
    trust: Shrinkage
    trained_until: AwareDatetime
    """Training saw nothing later."""


@dataclass(frozen=True, repr=False)
class Trained:
    """NumPy arrays and a description, which any worker can turn back into the model."""

    description: Description
    weights: Mapping[str, np.ndarray]

    def model(self) -> EncoderModel:
        skeleton = eqx.filter_eval_shape(EncoderModel, self.description.settings, jax.random.key(0))
        model: EncoderModel = filled(skeleton, self.weights)
        return model

    def save(self, folder: str | Path) -> None:
        """Write the folder that `forecast` takes as its `model`."""
        weights = safetensors.numpy.save(dict(self.weights))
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
    except (ValueError, KeyError, TypeError, SafetensorError) as error:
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


def filled(skeleton: Tree, arrays: Mapping[str, np.ndarray]) -> Tree:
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
    trained = Trained(Description.model_validate(stored["model"]), safetensors.numpy.load(weights))
    trained.model()
    return trained


def _fault(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"in {DESCRIPTION}, {'.'.join(map(str, first['loc']))}: {first['msg']}"
    if isinstance(error, json.JSONDecodeError | UnicodeError | KeyError | TypeError):
        return f"{DESCRIPTION} is not a whole description ({error})"
    return str(error)


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
