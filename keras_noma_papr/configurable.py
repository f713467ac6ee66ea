"""Keras serialisation, written once for every class in the package."""

import inspect
from typing import Any, Self, TypeVar

import keras

Class = TypeVar("Class", bound=type)


def register(cls: Class) -> Class:
    """Lets `keras.saving.load_model` find the class, wherever its module is moved."""
    return keras.saving.register_keras_serializable("keras_noma_papr")(cls)


class Configurable:
    """Derives the config from the constructor: each argument is read from its attribute."""

    def arguments(self) -> dict[str, Any]:
        """The arguments that construct this object as it is set now."""
        parameters = inspect.signature(type(self)).parameters.values()
        return {p.name: getattr(self, p.name) for p in parameters if p.kind != p.VAR_KEYWORD}

    def get_config(self) -> dict[str, Any]:
        inherited: dict[str, Any] = getattr(super(), "get_config", dict)()
        return inherited | keras.saving.serialize_keras_object(self.arguments())

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{key: keras.saving.deserialize_keras_object(v) for key, v in config.items()})
