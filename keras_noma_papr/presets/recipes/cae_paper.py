"""The autoencoders of Huleihel et al., trained for the CAE's column of their Table II."""

import keras

from keras_noma_papr.callbacks.gradual_loss_scheduler import GradualLossScheduler
from keras_noma_papr.design.trainer import cosine_rate, train
from keras_noma_papr.links.ofdm_link import OFDMLink
from keras_noma_papr.losses.acpr import ACPRLoss
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.losses.papr import PAPRLoss
from keras_noma_papr.losses.symbol_mse import SymbolMSELoss
from keras_noma_papr.runs.run_folder import RunFolder
from keras_noma_papr.waveforms.autoencoders import ConvolutionalAutoencoder, DenseAutoencoder

PAPER_EPOCHS = 160
PAPER_STEPS_PER_EPOCH = 4375


def train_autoencoder(
    run: RunFolder,
    name: str,
    waveform: ConvolutionalAutoencoder | DenseAutoencoder,
    epochs: int = 20,
    steps_per_epoch: int = 700,
    is_gradual: bool = True,
    snr_db: float = 15.5,
) -> OFDMLink:
    """Trains at 2.5 dB of input back-off. A waveform `as_published` gets Table I's settings."""
    penalties: list[SignalLoss]
    if waveform.as_published:
        penalties = [PAPRLoss(0.004), ACPRLoss(target_db=-45, weight=0.001)]
        rate = 0.001
    else:
        penalties = [PAPRLoss(0.002), ACPRLoss(target_db=-28.3, weight=0.005)]
        peak = 0.01 if isinstance(waveform, ConvolutionalAutoencoder) else 0.001
        rate = cosine_rate(peak, steps_per_epoch * epochs, 0.01, warmup=steps_per_epoch)
    losses = [SymbolMSELoss(), *penalties]
    link = OFDMLink(waveform, input_backoff_db=2.5, snr_db=snr_db, penalties=losses)
    link.compile(keras.optimizers.AdamW(rate), loss=None)
    callbacks = [GradualLossScheduler(start_epoch=-(-epochs // 20) if is_gradual else 0)]
    train(link, epochs, steps_per_epoch, 32, run=run, name=name, callbacks=callbacks, verbose=2)
    return link


def train_as_published(run: RunFolder) -> OFDMLink:
    """Table I's layers, loss weights and learning rate, for the paper's 700,000 steps."""
    waveform = ConvolutionalAutoencoder(as_published=True, fold_filter=True)
    return train_autoencoder(run, "cae", waveform, PAPER_EPOCHS, PAPER_STEPS_PER_EPOCH)


RECIPES = {
    "cae-paper": lambda run: train_autoencoder(run, "cae", ConvolutionalAutoencoder()),
    "cae-as-published": train_as_published,
}
