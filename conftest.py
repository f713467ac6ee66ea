"""Shared by the tests and by the doctests in the package."""

import keras
import numpy as np
import pytest
from hypothesis import settings

import keras_noma_papr

pytest.register_assert_rewrite("tests.harness")
settings.register_profile("quick", max_examples=15, deadline=None, derandomize=True)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture(autouse=True, scope="session")
def _doctest_names(doctest_namespace):
    public = {name: getattr(keras_noma_papr, name) for name in keras_noma_papr.__all__}
    doctest_namespace.update(public, keras=keras, np=np)
