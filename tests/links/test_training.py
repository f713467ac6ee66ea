import keras
import numpy as np
import pytest

from keras_noma_papr import (
    ClipAndFilter,
    NOMALink,
    NOMAOFDMLink,
    OFDMLink,
    PAPRLoss,
    SelectedMapping,
    ToneReservation,
)
from keras_noma_papr.backend.step_grouping import GROUP_SIZE
from tests.harness import tensorflow_only
from tests.signals import numpy

BITS = NOMALink().random_bits(8 * 120 + 3, seed=0)  # 121 batches, the last one short


def test_without_a_loss_a_link_trains_on_its_penalties_alone():
    link = OFDMLink(num_subcarriers=12, snr_db=0, penalties=[PAPRLoss()])
    link.compile(loss=None)
    bits = link.random_bits(32, seed=0)
    papr = float(PAPRLoss()(None, link.transmitter(bits)))
    assert link.evaluate(bits, bits, verbose=0)[0] == pytest.approx(papr, rel=1e-5)


@pytest.mark.parametrize("steps", [7, GROUP_SIZE, None])
def test_fit_takes_exactly_the_steps_asked_for(steps):
    link = NOMALink()
    link.fit(BITS, BITS, 8, 2, steps_per_epoch=steps, verbose=0)
    assert int(link.optimizer.iterations) == 2 * (steps or 121)


@tensorflow_only
@pytest.mark.slow
def test_grouped_steps_train_alike_and_only_where_no_callback_follows_the_batches():
    batches, links = [], []
    follower = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: batches.append(batch)
    )
    for callbacks in (None, [follower]):
        keras.utils.set_random_seed(0)
        links.append(link := NOMALink())
        link.compile(metrics=[*link.default_metrics(), "mse"])
        link.fit(BITS, BITS, 8, shuffle=False, callbacks=callbacks, verbose=0)
    assert batches == list(range(121))
    traces = [link.train_function.loop.experimental_get_tracing_count() for link in links]
    assert traces[0] > traces[1] == 0
    assert links[0].history.history == {
        name: pytest.approx(value, rel=1e-4) for name, value in links[1].history.history.items()
    }
    for grouped, single in zip(*(link.get_weights() for link in links), strict=True):
        np.testing.assert_allclose(grouped, single, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("waveform", [ClipAndFilter(3, 3), ToneReservation(2), SelectedMapping(8)])
def test_a_constellation_trains_through_waveforms_with_loops(waveform):
    link = NOMAOFDMLink(waveform, num_subcarriers=12)
    before, bits = numpy(link.encoder.codebook), link.random_bits(20, seed=0)
    link.fit(bits, bits, 8, verbose=0)
    assert 1e-3 < abs(numpy(link.encoder.codebook) - before).max() < 0.1


@tensorflow_only
def test_a_link_from_a_strategy_with_one_device_trains_outside_its_scope():
    with pytest.importorskip("tensorflow").distribute.MirroredStrategy(["CPU:0"]).scope():
        link = NOMALink()
    link.fit(BITS, BITS, 9, verbose=0)
    assert link.optimizer.iterations.numpy() == 107


@pytest.mark.slow
def test_a_callback_can_predict_during_fit():
    link = NOMALink()
    sizes = [len(link.predict(BITS, 107, verbose=0))]
    probe = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda epoch, logs: sizes.append(len(link.predict(BITS, 107, verbose=0)))
    )
    link.fit(BITS, BITS, 107, callbacks=[probe], verbose=0)
    assert sizes == [len(BITS)] * 2
