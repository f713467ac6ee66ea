"""Links that carry an NR slot, against Sionna's blocks, NumPy and closed forms."""

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import comb, expit, j0

import keras_noma_papr as knp
from keras_noma_papr import DFTSpread, OFDMLink, SionnaChannel, evaluation
from keras_noma_papr.backend.sionna_bridge import sionna_phy
from keras_noma_papr.standards import DMRS, NRCarrier, Slot
from keras_noma_papr.transmitters.ofdm import OFDMTransmitter
from keras_noma_papr.transmitters.pilots import pilots_of
from keras_noma_papr.waveforms.grid import Grid
from tests import signals
from tests.harness import needs_sionna, tensorflow_only
from tests.signals import as_complex, as_iq, gaussian, numpy

CARRIER = NRCarrier(5e6, 30e3, "handset")
SLOT = Slot(CARRIER, 3, first_block=4)
LINEAR = {"amplifier": knp.LinearAmplifier(), "input_backoff_db": 0}


def subcarriers_of(slot, samples):
    """An NR receiver's FFT, written from TS 38.211, clause 5.3.1."""
    size = 4 * slot.fft_size
    ends = np.cumsum(4 * np.array(slot.prefixes) + size)
    bins = np.fft.fft(as_complex(samples)[:, ends[:, None] + np.arange(-size, 0)], norm="forward")
    tones = (
        12 * slot.first_block + np.arange(slot.num_subcarriers) - slot.carrier.num_subcarriers // 2
    )
    return bins[..., tones] * np.sqrt(slot.num_subcarriers)


@given(st.integers(1, 4), st.integers(0, 7), st.sampled_from([15e3, 30e3]))
def test_an_nr_receiver_decodes_dft_s_ofdm_on_any_allocation(count, first, spacing):
    slot = Slot(NRCarrier(5e6, spacing, "handset"), count, first)
    transmitter = OFDMTransmitter(DFTSpread(), Grid.from_arguments(slot))
    bits = transmitter.layout.random_bits(2, seed=0)
    transmitter.normalization.adapt(np.ones((1, 1), "complex64"))
    samples = transmitter(bits)
    assert samples.shape[1] / (4 * slot.fft_size * spacing) == pytest.approx(15 / spacing)
    symbols = np.fft.ifft(subcarriers_of(slot, samples)[:, slot.data_symbols], norm="ortho")
    expected = (1 - 2.0 * bits.reshape(2, 12, -1, 2)) @ [1, 1j] / np.sqrt(2)
    np.testing.assert_allclose(symbols, expected, atol=1e-4)


@pytest.mark.parametrize("count", [12, 25])
def test_dft_spreading_follows_ts_38_211_and_saved_models_do_not_change(count):
    bits = signals.random_bits(2, 2 * count)
    spread = np.fft.fft((1 - 2 * bits.reshape(2, count, 2)) @ [1, 1j] / np.sqrt(2), norm="ortho")
    format_1 = DFTSpread.from_config({"taper": 0.0})
    for waveform, expected in ((DFTSpread(), spread), (format_1, np.fft.fftshift(spread, axes=1))):
        samples = OFDMLink(waveform, count).transmitter(bits)
        np.testing.assert_allclose(as_complex(samples), signals.modulate(expected), atol=1e-4)


@tensorflow_only
@pytest.mark.parametrize(
    "dmrs", [DMRS(0), DMRS(3), DMRS(2, config_type=2, first_symbol=3), DMRS(1, length=2)]
)
def test_the_pilots_are_those_of_sionnas_pusch(dmrs):
    config = sionna_phy().nr.PUSCHConfig(n_size_bwp=3, n_start_bwp=0)
    config.carrier.n_cell_id = 0
    config.dmrs.config_type, config.dmrs.length = dmrs.config_type, dmrs.length
    config.dmrs.type_a_position, config.dmrs.additional_position = (
        dmrs.first_symbol,
        dmrs.additional_positions,
    )
    config.dmrs.num_cdm_groups_without_data = dmrs.config_type + 1
    link = OFDMLink(slot=Slot(CARRIER, 3, dmrs=dmrs))
    grid = subcarriers_of(link.slot, link.transmitter(link.random_bits(1)))[0]
    assert list(dmrs.symbols) == sorted(config.dmrs_symbol_indices)
    np.testing.assert_allclose(grid[dmrs.symbols,], config.dmrs_grid[0].T[dmrs.symbols,], atol=1e-4)


@pytest.mark.parametrize("num_blocks", [1, 2, 3, 4, 5, 6, 10])
def test_the_low_papr_pilots_have_a_low_papr(num_blocks):
    pilots = pilots_of(DFTSpread(), Grid.from_arguments(Slot(CARRIER, num_blocks)))
    symbol = signals.modulate(pilots.on_subcarriers(12 * num_blocks)[0], 8)
    assert signals.power(symbol) == pytest.approx(1)
    assert 10 * np.log10(signals.papr(symbol)) < 4.6  # random QPSK has about 7


@pytest.mark.parametrize("dmrs", [DMRS(0), DMRS(2, config_type=2)])
def test_the_lmmse_estimate_is_the_wiener_filters(dmrs):
    grid = Grid.from_arguments(slot := Slot(CARRIER, 2, dmrs=dmrs))
    pilots, last = pilots_of(knp.PlainOFDM(), grid), 9 / 128
    lags, first = np.subtract.outer(np.arange(24), np.arange(24)), -last / 16
    in_frequency = np.exp(-1j * np.pi * lags * (first + last)) * np.sinc(lags * (last - first))
    in_time = j0(2 * np.pi * 400 * slot.symbol_duration * lags[:14, :14])
    covariance = np.kron(in_time, in_frequency)
    seen, data = (
        np.add.outer(24 * np.array(a), b).ravel()
        for a, b in ((pilots.symbols, pilots.tones), (slot.data_symbols, np.arange(24)))
    )
    wiener = covariance[data][:, seen] @ np.linalg.inv(
        covariance[seen][:, seen] + 0.1 * np.eye(len(seen))
    )
    gains = gaussian(3, *pilots.values.shape)
    estimator = knp.LMMSE(max_doppler=400).interpolator(grid, pilots)
    response, error_power = estimator(as_iq(gains), 0.1)
    np.testing.assert_allclose(
        as_complex(response).reshape(3, -1), gains.reshape(3, -1) @ wiener.T, atol=2e-4
    )
    expected = 1 - np.diag(wiener @ covariance[seen][:, data]).real
    np.testing.assert_allclose(numpy(error_power).ravel(), expected, atol=1e-4)


def test_least_squares_follows_a_plane_exactly():
    grid = Grid.from_arguments(SLOT)
    pilots, plane = (
        pilots_of(knp.PlainOFDM(), grid),
        np.add.outer(0.1j * np.arange(14), 0.02 * np.arange(36)),
    )
    seen = plane[np.ix_(pilots.symbols, pilots.tones)]
    response, _ = knp.LeastSquares().interpolator(grid, pilots)(as_iq(seen), 0.1)
    np.testing.assert_allclose(as_complex(response), plane[SLOT.data_symbols,], atol=1e-5)


@pytest.mark.backends
@pytest.mark.parametrize(("count", "slot"), [(1, SLOT), (2, SLOT), (4, None)])
def test_combining_matches_the_closed_form_for_rayleigh_fading(count, slot):
    options = {"fading": knp.BlockFading(), "channel_knowledge": "perfect", "oversampling": 1}
    link = OFDMLink(slot=slot, num_receive_antennas=count, **options, **LINEAR)
    p, k = (1 - np.sqrt(1 / 3)) / 2, np.arange(count)  # QPSK at 0 dB
    expected = p**count * np.sum(comb(count - 1 + k, k) * (1 - p) ** k)
    assert evaluation.error_rates(link, [0], 4000, progress=False).ber[0] == pytest.approx(
        expected, rel=0.04
    )


@needs_sionna
@pytest.mark.parametrize("speed", [8.3, 100])
def test_fading_moves_as_jakes_has_it_and_antennas_are_independent(speed):
    fading = SionnaChannel("TDL-C", 100e-9, speed=speed).for_link(
        Grid.from_arguments(SLOT, num_receive_antennas=2)
    )
    h = as_complex(fading.slot_response((1500, 2, 14, 36)))
    change = np.mean(abs(h - h[:, :, :1]) ** 2, axis=(0, 1, 3))
    turns = 2 * np.pi * speed * 3.5e9 / 299_792_458 * SLOT.symbol_duration * np.arange(14)
    np.testing.assert_allclose(change, 2 - 2 * j0(turns), rtol=0.06, atol=1e-6)
    assert abs(np.mean(h[:, 0] * h[:, 1].conj())) < 0.06


@needs_sionna
@pytest.mark.parametrize(
    ("waveform", "model", "estimator"),
    [
        (knp.ClipAndFilter(4), "CDL-B", knp.LMMSE()),
        (DFTSpread(0.3), "TDL-A", knp.LeastSquares()),
        (knp.SelectedMapping(4), "TDL-D", None),
        (knp.LearnedWaveform(8, 1, 8, 1), "TDL-C", None),
    ],
)
def test_every_kind_of_waveform_crosses_a_moving_channel(waveform, model, estimator):
    fading = SionnaChannel(model, 100e-9, speed=20)
    link = OFDMLink(
        waveform,
        slot=SLOT,
        fading=fading,
        num_receive_antennas=4,
        estimator=estimator,
        input_backoff_db=6,
        snr_db=25,
    )
    bits = link.random_bits(20, seed=0)
    assert np.mean((numpy(link(bits)) > 0) != bits) < 2e-3


@needs_sionna
@pytest.mark.parametrize(
    ("speed", "options"),
    [
        (8.3, {"bits_per_symbol": 4, "num_receive_antennas": 2, "snr_db": 14}),
        (33, {"slot": Slot(CARRIER, 3, 4, DMRS(0)), "estimator": knp.LeastSquares(), "snr_db": 30}),
    ],
)
def test_logits_are_calibrated_with_estimated_channels(speed, options):
    link = OFDMLink(fading=SionnaChannel("TDL-C", 100e-9, speed=speed), **{"slot": SLOT} | options)
    bits = link.random_bits(300, seed=0)
    logits = numpy(link(bits))
    predicted, tolerance = np.mean(expit(-abs(logits))), 0.1 if speed < 10 else 0.35
    assert predicted == pytest.approx(np.mean((logits > 0) != bits), rel=tolerance)


@needs_sionna
def test_a_coded_noma_slot_saves_and_its_halves_work_alone(tmp_path):
    parts = {"constellation": knp.PowerDomain(), "detector": knp.ExactMAP(), "snr_db": (30, 21)}
    impairments = [knp.DACQuantizer(8), knp.PhaseNoise(3.5e9)]
    link = knp.NOMAOFDMLink(
        slot=SLOT,
        num_receive_antennas=2,
        code=knp.LDPC((0.5, 0.25), iterations=5),
        impairments=impairments,
        **parts,
    )
    link.save(tmp_path / "link.keras")
    link = keras.saving.load_model(tmp_path / "link.keras")
    bits = link.random_bits(3, seed=0)
    assert (bits.shape[1], link.rate) == (648, pytest.approx(648 / (36 * 15)))
    received = as_complex(link.amplify(link.transmitter(bits)))[:, None] * np.array([[0.5j], [-1]])
    for user, own in enumerate(np.split(bits, [432], axis=1)):
        np.testing.assert_array_equal(numpy(link.receiver(user)(as_iq(received))) > 0, own)


@needs_sionna
@pytest.mark.slow
def test_a_long_block_is_split_into_codewords():
    link = OFDMLink(
        bits_per_symbol=8,
        slot=Slot(CARRIER),
        code=knp.LDPC(0.75, iterations=3),
        snr_db=35,
        **LINEAR,
    )
    result = evaluation.error_rates(link, [5, 35], 4, batch_size=4, progress=False)
    assert (link.num_bits, link.codec.counts) == (132 * 12 * 6, [2])
    np.testing.assert_allclose(result.throughput, [0, 6 * 12 / 15])
    assert result.bler.tolist() == [1, 0] and result.occupied_bandwidth == 132 * 30e3
    assert result.throughput_interval[1, 0] == pytest.approx(4.8 * 0.05 ** (1 / 4))


@pytest.mark.backends
@pytest.mark.slow
@pytest.mark.long
def test_a_learned_waveform_trains_on_a_slot():
    link = OFDMLink(
        knp.LearnedWaveform(4, 1, 4, 1), 12, snr_db=6, penalties=[knp.ACPRLoss(weight=0.01)]
    )
    link = link.replace(
        slot=Slot(CARRIER, 1, 5),
        fading=knp.BlockFading(10),
        impairments=[knp.CarrierOffset((-0.01, 0.01))],
    )
    link.compile(keras.optimizers.Adam(0.02))
    losses = link.fit(knp.RandomBits(link, 16, 25), epochs=2, verbose=0).history["loss"]
    assert losses[1] < 0.97 * losses[0]


def test_spectra_cover_a_separate_pilot():
    link = knp.presets.load("qpsk72-acpr45")
    piloted = link.replace(cyclic_prefix=6, fading=knp.BlockFading(), channel_knowledge="pilots")
    rows = [
        link.transmitter(link.random_bits(13 * 200, seed=0)),
        np.repeat(numpy(piloted.pilot())[:, 24:], 200, 0),
    ]
    expected = signals.acpr_db(as_complex(link.amplify(np.concatenate(rows))), 72)
    assert expected > -42
    assert evaluation.spectrum(piloted).acpr_db == pytest.approx(expected, abs=0.1)
    piloted = piloted.replace(penalties=[knp.ACPRLoss()])
    piloted(piloted.random_bits(14 * 50, seed=0))
    assert float(piloted.losses[0]) - 45 == pytest.approx(expected, abs=0.2)


@needs_sionna
@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("`num_subcarriers`", {"num_subcarriers": 72}),
        ("`slot`", {"slot": CARRIER}),
        ("`estimator`", {"estimator": "ls"}),
        ("`impairments`", {"impairments": [knp.RAPPAmplifier()]}),
        ("`code`", {"code": 0.5}),
        (
            "config_type",
            {"waveform": DFTSpread(), "slot": Slot(CARRIER, 1, dmrs=DMRS(config_type=2))},
        ),
    ],
)
def test_errors_name_the_argument(message, options):
    with pytest.raises((TypeError, ValueError), match=message):
        OFDMLink(**{"slot": SLOT} | options)


@needs_sionna
def test_a_channel_that_the_link_cannot_model_is_refused():
    with pytest.raises(ValueError, match="into interference"):
        OFDMLink(slot=SLOT, fading=SionnaChannel("TDL-C", 3e-6))
    with pytest.raises(ValueError, match="`speed`"):
        OFDMLink(cyclic_prefix=6, subcarrier_spacing=30e3, fading=SionnaChannel("TDL-A30", speed=3))


@pytest.mark.slow
@tensorflow_only
@pytest.mark.parametrize(
    ("is_fading", "estimator", "snr_db", "num_blocks"),
    [(False, knp.LeastSquares(), 3.0, 600), (True, knp.LMMSE(), 1.0, 4000)],
)
def test_block_errors_are_within_a_fifth_of_a_db_of_sionnas(
    is_fading, estimator, snr_db, num_blocks
):
    from benchmarks.speed.stock_slot import SionnaSlot, our_link

    link = our_link(2, is_fading, estimator=estimator, code=knp.LDPC())
    sionna = SionnaSlot(link)
    options = {"num_examples": num_blocks, "batch_size": 200, "progress": False}
    high, low = evaluation.error_rates(link, [snr_db - 0.2, snr_db + 0.2], **options).bler
    [theirs] = evaluation.error_rates(sionna, [snr_db], num_bits=link.num_bits, **options).bler
    assert high > theirs > low > 0.02


@pytest.mark.slow
@pytest.mark.long
def test_a_coded_slot_is_designed_to_a_specification():
    link = OFDMLink(
        knp.LearnedWaveform(4, 1, 4, 1), slot=Slot(CARRIER, 1, 5), code=knp.LDPC(0.5, 1, 5)
    )
    specification = knp.design.Specification(acpr_db=-35, ber=0.02)
    designed, verdict = knp.design.train_to_specification(
        link, specification, 40, 4, check_bits=2**17, verbose=0
    )
    assert verdict.is_met and (designed.slot, designed.code) == (link.slot, link.code)
    assert evaluation.spectrum(designed, 1000, seed=5).acpr_db == pytest.approx(-35, abs=0.3)


def test_a_narrow_allocation_is_distorted_as_on_its_carrier_without_the_carriers_samples():
    slot = Slot(NRCarrier(20e6, 30e3), 1, 50)
    link = OFDMLink(slot=slot, input_backoff_db=0)
    bits = link.random_bits(4, seed=0)
    on_carrier = subcarriers_of(slot, as_iq(signals.rapp(as_complex(link.transmitter(bits)))))
    simulated = as_complex(link.propagate(bits).users[0].values)
    assert signals.power(simulated - on_carrier) < 1e-4 * signals.power(on_carrier)
    assert link.num_simulated_samples == 14 * 48


def test_the_default_estimator_follows_a_carrier_offset():
    link = OFDMLink(slot=SLOT, receive_impairments=[knp.CarrierOffset(0.02)], snr_db=25, **LINEAR)
    bits = link.random_bits(20, seed=0)
    assert np.array_equal(numpy(link(bits)) > 0, bits)


@pytest.mark.parametrize("first_block", [0, 4])
def test_a_timing_offset_does_not_depend_on_where_the_allocation_lies(first_block):
    link = OFDMLink(
        slot=Slot(CARRIER, 3, first_block), impairments=[knp.TimingOffset(0.5)], **LINEAR
    )
    sent = link.transmitter(link.random_bits(1, seed=0))
    gains = subcarriers_of(link.slot, link.amplify(sent)) / subcarriers_of(link.slot, sent + 1e-9)
    slope = np.angle(np.mean(gains[0, 0, 1:] / gains[0, 0, :-1]))
    assert slope == pytest.approx(-np.pi / 36, rel=0.02)


def test_the_evm_counts_the_receivers_impairments():
    sides = [{side: [knp.DACQuantizer(4)]} for side in ("impairments", "receive_impairments")]
    sent, received = (evaluation.evm(OFDMLink(**side, **LINEAR), 200) for side in sides)
    assert received == pytest.approx(sent, rel=0.02)


def test_slips_of_the_pen_are_named():
    link = OFDMLink(num_subcarriers=4)
    with pytest.raises(AttributeError, match="`input_backoff_db`"):
        link.backoff_db = 9
    with pytest.raises(ValueError, match=r"fit\(bits, bits\)"):
        link.fit(link.random_bits(4))
