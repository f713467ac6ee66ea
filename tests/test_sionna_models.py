"""Our parts against Sionna's, and inside its models."""

import keras
import numpy as np
import pytest

import keras_noma_papr as knp
from keras_noma_papr.backend.sionna_bridge import sionna_phy
from keras_noma_papr.evaluation import monte_carlo, qam_ber
from tests.harness import needs_sionna
from tests.signals import acpr_db, gaussian, numpy, papr, power, random_bits, rapp

pytestmark = [needs_sionna, pytest.mark.backends]

ON_TENSORFLOW = keras.backend.backend() == "tensorflow"
GRAPH_MODES = [None, "graph", "xla"] if ON_TENSORFLOW else [None]


@pytest.fixture
def phy():
    sionna_phy().config.seed = 0
    return sionna_phy()


@pytest.mark.skipif(not ON_TENSORFLOW, reason="one version of Sionna is enough")
def test_a_pusch_with_a_muted_antenna_on_sionnas_own_stream(phy):
    config = phy.nr.PUSCHConfig(num_antenna_ports=2, precoding="codebook", tpmi=0)
    config.carrier.n_size_grid = 6
    grid = numpy(phy.nr.PUSCHTransmitter(config)(16)[0])
    assert grid.shape == (16, 1, 2, 14, 72) and not grid[:, :, 1].any()
    padded, prefixes = np.pad(grid, [(0, 0)] * 4 + [(220, 220)]), [44] + [36] * 13
    stream = phy.ofdm.OFDMModulator(np.array(prefixes))(padded) * (512 / 72) ** 0.5
    framing = knp.Framing(1, prefixes, fft_size=512, num_subcarriers=72)
    np.testing.assert_allclose(numpy(knp.OFDMModulator(framing=framing)(grid)), stream, atol=1e-4)

    symbols = np.fft.ifft(np.fft.ifftshift(padded[:, 0, 0], axes=-1)) * 512 / 72**0.5
    loss = knp.PAPRLoss(framing=framing)(None, stream)
    assert float(loss) == pytest.approx(papr(symbols).mean(), rel=1e-4)
    measured = knp.ACPR(framing=framing)(None, knp.RAPPAmplifier()(stream))
    assert float(measured) == pytest.approx(acpr_db(rapp(symbols), 72), abs=0.01)


def test_the_framing_of_a_resource_grid(phy):
    grid = phy.ofdm.ResourceGrid(3, 76, 15e3, cyclic_prefix_length=6, num_guard_carriers=(5, 6))
    framing = knp.Framing.from_sionna(grid, oversampling=1)
    x = phy.ofdm.ResourceGridMapper(grid)(
        phy.mapping.QAMSource(2)([2, 1, 1, grid.num_data_symbols])
    )
    theirs = numpy(phy.ofdm.OFDMModulator(6)(x)) * (76 / 65) ** 0.5
    np.testing.assert_allclose(numpy(knp.OFDMModulator(framing=framing)(x)), theirs, atol=1e-5)
    assert framing.band == range(-33, 32)


@pytest.mark.parametrize(("count", "prefix"), [(72, 0), (25, 4), (512, 36)])
def test_modulator_and_demodulator(phy, count, prefix):
    grid = gaussian(2, 1, 2, 3, count)  # batch, transmitters, antennas, symbols, subcarriers
    ours = numpy(knp.OFDMModulator(1, prefix)(grid))
    theirs = numpy(phy.ofdm.OFDMModulator(prefix)(grid))
    np.testing.assert_allclose(ours.reshape(theirs.shape), theirs, atol=1e-5)
    samples = gaussian(*ours.shape, seed=1)
    theirs = phy.ofdm.OFDMDemodulator(count, 0, prefix)(samples.reshape(theirs.shape))
    ours = knp.OFDMDemodulator(1, prefix)(samples)
    np.testing.assert_allclose(numpy(ours), numpy(theirs), atol=1e-5)


@pytest.mark.parametrize("size", [2, 4, 6, 8])
def test_mapper_and_demapper(phy, size):
    bits, received = random_bits(3, 2, 50 * size), gaussian(3, 2, 50)
    ours = knp.QAMMapper(size, as_complex=True)(bits)
    np.testing.assert_allclose(numpy(ours), numpy(phy.mapping.Mapper("qam", size)(bits)), atol=1e-6)
    for method, ours, theirs in [("app", 0.05, 0.05), ("maxlog", None, 1.0)]:
        expected = phy.mapping.Demapper(method, "qam", size)(received, theirs)
        logits = knp.QAMDemapper(size, ours)(received)
        np.testing.assert_allclose(numpy(logits), numpy(expected), rtol=1e-4, atol=1e-4)


def test_noise(phy):
    zeros = np.zeros((200, 500), "complex64")
    noise_power = phy.utils.ebnodb2no(4.0, num_bits_per_symbol=4, coderate=0.5)
    ours = knp.AWGNChannel(knp.ops.ebno_to_snr_db(4.0, 4, 0.5), oversampling=1)(zeros)
    assert power(ours) == pytest.approx(power(phy.channel.AWGN()(zeros, noise_power)), rel=0.02)


@pytest.mark.parametrize("graph_mode", GRAPH_MODES)
def test_layers_on_a_resource_grid_feed_the_ldpc_decoder(phy, graph_mode):
    grid = phy.ofdm.ResourceGrid(3, 24, 30e3, num_tx=1, num_streams_per_tx=2)
    encoder = phy.fec.ldpc.LDPC5GEncoder(144, 288)
    decoder = phy.fec.ldpc.LDPC5GDecoder(encoder, num_iter=8)
    to_grid, noise = phy.ofdm.ResourceGridMapper(grid), phy.channel.AWGN()
    mapper, demapper = knp.QAMMapper(4, as_complex=True), knp.QAMDemapper(4)
    modulator, normalization = knp.OFDMModulator(4, 2), knp.PowerNormalization()
    band_pass, back_off, amplifier = knp.BandPassFilter(4, 2), knp.BackOff(6), knp.RAPPAmplifier()
    demodulator, compensator = knp.OFDMDemodulator(4, 2), knp.BussgangCompensator()

    class Simulation(phy.Block):
        def call(self, bits):
            x = normalization(band_pass(modulator(to_grid(mapper(encoder(bits))))))
            y = amplifier(back_off(x))
            received = compensator(noise(y, 0.04), amplifier_input=x, amplifier_output=y)
            logits = demapper(demodulator(received), noise_power=0.06)
            logits = keras.ops.reshape(logits, (-1, 1, 2, 288))
            return x, y, logits, decoder(logits)

    simulation = Simulation()
    if graph_mode:
        import tensorflow as tf

        signature = [tf.TensorSpec((None, 1, 2, 144))]
        simulation = tf.function(simulation, signature, jit_compile=graph_mode == "xla")
    bits = random_bits(10, 1, 2, 144)
    x, y, logits, decoded = map(numpy, simulation(keras.ops.convert_to_tensor(bits)))
    assert y.shape == (10, 1, 2, 3, 104)
    np.testing.assert_allclose(y, rapp(x * 10**-0.3), atol=1e-5)
    assert 0.002 < np.mean((logits > 0) != numpy(encoder(bits))) < 0.05
    np.testing.assert_array_equal(decoded, bits)


@pytest.mark.parametrize("graph_mode", GRAPH_MODES)
def test_sim_ber_gives_the_textbook_curve(phy, graph_mode):
    link, ebno_db = knp.OFDMLink(input_backoff_db=30), np.array([0.0, 4.0])
    options = {"verbose": False} | ({"graph_mode": graph_mode} if graph_mode else {})
    points = keras.ops.convert_to_tensor(ebno_db + 30, "float32")
    ber, _ = phy.utils.sim_ber(monte_carlo(link), points, 500, 3, **options)
    np.testing.assert_allclose(numpy(ber), qam_ber(ebno_db + 10 * np.log10(2), 2), rtol=0.06)
    assert link.snr_db == 16
