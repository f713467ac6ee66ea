import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.links.link import Link


class RandomBits(keras.utils.PyDataset):
    """Fresh bits for every step of `link.fit`, so that there is no training set to overfit.

    >>> bits, targets = RandomBits(OFDMLink(), batch_size=32, steps_per_epoch=100)[0]
    >>> bits.shape
    (32, 144)
    """

    def __init__(
        self, link: Link, batch_size: int = 32, steps_per_epoch: int = 1000, seed: int | None = None
    ) -> None:
        super().__init__()
        self.layout = link.layout
        self.batch_size = checks.integer("batch_size", batch_size)
        self.steps_per_epoch = checks.integer("steps_per_epoch", steps_per_epoch)
        # Without a seed of its own it follows `keras.utils.set_random_seed`.
        seed = np.random.randint(2**31) if seed is None else seed  # noqa: NPY002
        self.generator = np.random.default_rng(seed)

    def __len__(self) -> int:
        return self.steps_per_epoch

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        bits = self.layout.random_bits(self.batch_size, self.generator)
        return bits, bits
