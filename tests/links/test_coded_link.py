import keras
import numpy as np
import pytest

from keras_noma_papr import (
    CodedLink,
    ExactMAP,
    NOMALink,
    OFDMLink,
    OrthogonalAccess,
)
from keras_noma_papr.backend.sionna_bridge import sionna_phy
from keras_noma_papr.evaluation import error_rates
from tests.harness import needs_sionna
from tests.signals import numpy

pytestmark = needs_sionna


def two_users():
    """Of 1 bit each, on the I and the Q axis."""
    return NOMALink((1, 1), 1, OrthogonalAccess(), ExactMAP(), snr_db=(3, 3))


@pytest.mark.slow
def test_block_errors_match_a_link_of_sionnas_own_blocks():
    coded = CodedLink(OFDMLink(bits_per_symbol=4, input_backoff_db=30), iterations=10)
    ours = error_rates(coded, [37], 1000, batch_size=500, progress=False).ser[0]

    phy, noise_power = sionna_phy(), 10**-0.7
    phy.config.seed = 0
    encoder = phy.fec.ldpc.LDPC5GEncoder(144, 288, num_bits_per_symbol=4)
    bits = phy.mapping.BinarySource()([1000, 144])
    received = phy.channel.AWGN()(phy.mapping.Mapper("qam", 4)(encoder(bits)), noise_power)
    logits = phy.mapping.Demapper("app", "qam", 4)(received, noise_power)
    decided = phy.fec.ldpc.LDPC5GDecoder(encoder, num_iter=10)(logits)
    theirs = np.mean((numpy(decided) != numpy(bits)).any(axis=1))
    assert 0.1 < theirs < 0.6
    assert ours == pytest.approx(theirs, abs=0.06)
    assert (coded.rate, coded.needs) == (2, ("noise_power",))


@pytest.mark.slow
def test_each_user_has_its_own_code():
    coded = CodedLink(two_users(), code_rate=(0.9, 0.3), uses_per_codeword=200, iterations=8)
    bits = coded.random_bits(50, seed=0)
    wrong = (numpy(coded(bits)) > 0) != bits
    assert coded.layout.bits_per_user == (180, 60)
    assert wrong[:, :180].any(axis=1).mean() > 0.9
    assert not wrong[:, 180:].any()


def test_saves_and_reloads(tmp_path):
    CodedLink(OFDMLink(snr_db=12), 0.4, 2, iterations=5).save(tmp_path / "coded.keras")
    loaded = keras.saving.load_model(tmp_path / "coded.keras")
    bits = loaded.random_bits(4, seed=0)
    assert (loaded.snr_db, bits.shape) == (12, (4, 115))
    np.testing.assert_array_equal(numpy(loaded(bits)) > 0, bits)


@pytest.mark.parametrize(
    "options", [{"code_rate": 2}, {"code_rate": (0.5,) * 3}, {"uses_per_codeword": 1}]
)
def test_errors_name_the_argument(options):
    with pytest.raises(ValueError, match=f"`{next(iter(options))}`"):
        CodedLink(two_users(), **options)
