import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import keras

from keras_noma_papr import checks
from keras_noma_papr.configurable import Configurable, description
from keras_noma_papr.evaluation.results import load, plain, write_json
from keras_noma_papr.files import PathLike, replacing, save_figure

T = TypeVar("T")


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:12]


class RunFolder:
    """The output folder of an experiment, which continues where it stopped when run again.

    Progress is kept under `path/progress`, apart for each set of settings, so that a run never
    continues from a different one. Delete that folder to start afresh. Every file is written whole
    or not at all, and a folder that holds the results of other settings is refused.

    Args:
        path: The folder. It is made if it is missing.
        settings: All that the results depend on, such as a script's arguments.
    """

    def __init__(self, path: PathLike, settings: Mapping[str, Any]) -> None:
        self.path = Path(path)
        # The folder's own name is no setting: a run still resumes after it is moved.
        self.settings = plain({key: value for key, value in settings.items() if key != "out"})
        if (results := self.path / "results.json").exists():
            earlier = json.loads(results.read_bytes()).get("settings")
            if earlier != self.settings:
                raise ValueError(
                    f"Expected a folder without the finished results of other settings. Choose "
                    f"another one (`--out`), or delete {self.path}. It holds those of: {earlier}"
                )
        self.progress = self.path / "progress" / _digest(self.settings)
        self.progress.mkdir(parents=True, exist_ok=True)

    def fit(
        self,
        name: str,
        model: keras.Model,
        *data: Any,
        epochs: int,
        identity: Any = None,
        **options: Any,
    ) -> None:
        """`model.fit`, from the weights and optimiser of the last finished epoch, if any.

        Progress is kept apart for each `name` and `identity`. By default that is the optimiser, the
        loss, and a link's arguments or the settings of a model's layers.
        """
        checks.integer("epochs", epochs)
        if identity is None:
            identity = _identity(model)
        folder = self.progress / f"{name}-{_digest(description(identity))}"

        def saved() -> list[Path]:
            return sorted(folder.glob("*.weights.h5"))

        def save(epoch: int, logs: Any) -> None:
            with replacing(folder / f"{epoch + 1:06d}.weights.h5") as draft:
                checkpoint.model.save_weights(draft)
            for older in saved()[:-1]:
                older.unlink()

        done = int(saved()[-1].name.split(".")[0]) if saved() else 0
        if done:
            print(f"Resuming {name} after epoch {done} of {epochs}, from {folder}")
            if not model.optimizer.built:
                model.optimizer.build(model.trainable_variables)
            keras.Model.load_weights(model, saved()[-1])  # with a link's SNR and back-off
        checkpoint = keras.callbacks.LambdaCallback(on_epoch_end=save)
        callbacks = [*options.pop("callbacks", []), checkpoint]
        model.fit(*data, epochs=epochs, initial_epoch=done, callbacks=callbacks, **options)

    def keep(self, name: str, compute: Callable[[], T], identity: Any = None) -> T:
        """`compute()`, or what it returned in an earlier run: results, or JSON's types."""
        if not (path := self._kept(name, identity, ".json")).exists():
            write_json(path, compute())
        return load(path)

    def keep_model(self, name: str, make: Callable[[], keras.Model], identity: Any = None) -> Any:
        """The same for a function that returns a link or another Keras model."""
        if not (path := self._kept(name, identity, ".keras")).exists():
            model = make()
            with replacing(path) as draft:
                model.save(draft)
        return keras.saving.load_model(path)

    def _kept(self, name: str, identity: Any, ending: str) -> Path:
        digest = "" if identity is None else f"-{_digest(description(identity))}"
        return self.progress / f"{name}{digest}{ending}"

    def save_results(self, **results: Any) -> None:
        """Writes `results.json`, with the settings. `evaluation.load` reads it."""
        write_json(self.path / "results.json", {"settings": self.settings, **results})

    def save_plot(self, name: str, ax: Any, title: str | None = None) -> None:
        """Writes the figure that holds `ax` to `name.png`, and closes it."""
        save_figure(self.path / f"{name}.png", ax, title)

    def save_halves(self, link: Any) -> None:
        """Writes `model.keras`, and the link's `transmitter` and `receiver` as SavedModels."""
        link.save(self.path / "model.keras")
        halves = {"transmitter": link.transmitter, "receiver": link.receiver}
        if link.channel.num_users:
            receiver = halves.pop("receiver")
            halves |= {f"receiver_{user}": receiver(user) for user in range(len(link.receivers))}
        for name, half in halves.items():
            with replacing(self.path / name) as draft:
                half.export(draft, verbose=False)

    def save_model(self, model: keras.Model) -> None:
        """Writes `model.keras`, and the folder `saved_model` for TensorFlow alone to serve."""
        with replacing(self.path / "model.keras") as draft:
            model.save(draft)
        with replacing(self.path / "saved_model") as draft:
            model.export(draft, verbose=False)


def _identity(model: keras.Model) -> list[Any]:
    def settings(layer: keras.Layer) -> Any:
        if isinstance(layer, Configurable):
            return layer.arguments()
        if isinstance(layer, keras.Model):
            return [settings(own) for own in layer.layers]
        # A user's own layer need not have a config.
        return layer if type(layer).__module__.startswith("keras.") else type(layer).__name__

    losses = [getattr(loss, "__name__", loss) for loss in keras.tree.flatten(model.loss)]
    return [settings(model), losses, model.optimizer, [list(w.shape) for w in model.weights]]
