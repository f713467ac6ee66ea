"""Keras serialisation and fixed settings, written once for every class in the package."""

import functools
import inspect
from typing import Any, Self, TypeVar

import keras

Class = TypeVar("Class", bound=type)


def register(cls: Class) -> Class:
    """Lets `keras.saving.load_model` find the class, wherever its module is moved."""
    return keras.saving.register_keras_serializable("keras_noma_papr")(cls)


@functools.cache
def _argument_names(cls: type) -> list[str]:
    return [p.name for p in inspect.signature(cls).parameters.values() if p.kind != p.VAR_KEYWORD]


class Configurable:
    """Derives the config from the constructor: each argument is read from its attribute.

    Compiled functions and calibrations would go on using the old value of such an attribute. So
    after construction, one that has no setter of its own cannot be assigned.
    """

    # Further attributes that cannot be assigned, and what the error advises.
    fixed: tuple[str, ...] = ()
    how_to_change = "Construct a new one."

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if (construct := vars(cls).get("__init__")) is None:
            return

        @functools.wraps(construct)
        def construct_and_fix(self: Any, *args: Any, **kwargs: Any) -> None:
            construct(self, *args, **kwargs)
            if type(self).__init__ is construct_and_fix:
                vars(self)["_is_constructed"] = True

        construct_and_fix.__dict__["__signature__"] = inspect.signature(construct)  # Keras reads it
        cls.__init__ = construct_and_fix  # type: ignore[method-assign]

    def __setattr__(self, name: str, value: Any) -> None:
        cls: type = type(self)
        if "_is_constructed" in vars(self) and name in (*_argument_names(cls), *self.fixed):
            has_setter = getattr(getattr(cls, name, None), "fset", None) is not None
            if not has_setter and name != "name":
                raise AttributeError(
                    f"`{name}` of this {cls.__name__} is fixed. {self.how_to_change}"
                )
        super().__setattr__(name, value)

    def arguments(self) -> dict[str, Any]:
        """The arguments that construct this object as it is set now."""
        cls: type = type(self)
        return {name: getattr(self, name) for name in _argument_names(cls)}

    def get_config(self) -> dict[str, Any]:
        inherited: dict[str, Any] = getattr(super(), "get_config", dict)()
        return inherited | keras.saving.serialize_keras_object(self.arguments())

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{key: keras.saving.deserialize_keras_object(v) for key, v in config.items()})


def description(value: Any) -> Any:
    """The config of any object in JSON's types, without what differs between equal objects."""
    value = keras.saving.serialize_keras_object(value)
    if isinstance(value, dict) and value.get("class_name") == "__tuple__":
        value = value["config"]["value"]
    if isinstance(value, dict):
        incidental = ("name", "shared_object_id", "build_config", "compile_config")
        return {key: description(item) for key, item in value.items() if key not in incidental}
    return [description(item) for item in value] if isinstance(value, list | tuple) else value
