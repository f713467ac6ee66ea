"""The arguments of the `knp` command, which `keras_noma_papr.cli` carries out.

They stand outside the package, because importing it starts Keras, and `--help` must not wait.
"""

import contextlib
import importlib
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import click

FILE = click.Path(exists=True, dir_okay=False)


def options(*decorators: Callable) -> Callable:
    """Several options as one decorator, in this order."""

    def decorate(command: Callable) -> Callable:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def output(folder: str | None) -> Callable:
    return options(
        click.option("--out", default=folder, metavar="DIR", help="The folder for the files."),
        click.option("--json", "as_json", is_flag=True, help="Print the results as JSON."),
    )


sample_rate = click.option("--sample-rate", type=float, help="In hertz, unless a file states it.")
spacing = click.option(
    "--spacing", type=float, help="To the adjacent channels in hertz; by default the bandwidth."
)
file_format = options(
    sample_rate,
    click.option("--dtype", help="Read raw files, with I and Q of this type, such as int16."),
)
link_and_goal = options(
    click.option(
        "--amplifier",
        default="rapp:2",
        help='rapp:P, saleh, a model of TR 38.803 such as "GaAs 2 GHz", or a file from `knp fit`.',
    ),
    click.option("--predistort", is_flag=True, help="Give every waveform an ideal predistorter."),
    click.option("--acpr-db", default=-45.0, help="The limit on the ACPR."),
    click.option("--rate", type=float, help="Bits a subcarrier, for a link with a good code."),
    click.option("--ber", default=1e-3, help="Without --rate, the uncoded bit error rate."),
    click.option("--bits-per-symbol", default=2, help="Without --rate: 2 for QPSK, 4 for 16-QAM."),
    click.option("--subcarriers", default=72, help="12 or more."),
    click.option("--bandwidth", type=float, help="In hertz, for an amplifier with memory."),
    click.option("--seed", default=0, help="Of the weights, the bits and the noise."),
    click.option("--quick", is_flag=True, help="A short run, with an untuned classical waveform."),
)


@click.group(context_settings={"show_default": True, "max_content_width": 100})
@click.version_option(package_name="keras-noma-papr")
def knp() -> None:
    """Low-PAPR waveforms, amplifier models and predistorters."""


@knp.command()
@link_and_goal
@output("runs/compare")
def compare(**arguments: Any) -> None:
    """Compare waveforms at equal ACPR, and export the best."""
    carry_out(**arguments)


@knp.command()
@link_and_goal
@click.option("--steps", default=10_000, help="Of training, with 32 OFDM symbols each.")
@output("runs/design")
def design(**arguments: Any) -> None:
    """Train a waveform, compare it, and export it."""
    carry_out(**arguments)


@knp.command()
@click.argument("file", type=FILE)
@click.option("--select", multiple=True, help="A signal's name in the file; twice for I and Q.")
@file_format
@click.option("--bandwidth", type=float, help="Of the channel in hertz, for the ACPR.")
@spacing
@click.option(
    "--carrier",
    type=(float, float),
    metavar="HZ HZ",
    help="An NR carrier's bandwidth and subcarrier spacing, for its ACLR and mask.",
)
@click.option("--handset", is_flag=True, help="Apply a handset's limits, not a base station's.")
@click.option("--power-dbm", type=float, help="The mean power at the antenna, for the mask.")
@click.option("--reference", type=FILE, help="The waveform that was played, for the EVM.")
@click.option("--bits-per-symbol", default=2, help="Sets the carrier's limit on the EVM.")
@output(None)
def measure(**arguments: Any) -> None:
    """Measure a recording's PAPR, spectrum, ACLR and EVM."""
    carry_out(**arguments)


@knp.command()
@click.argument("inputs", metavar="INPUT", type=FILE)
@click.argument("outputs", metavar="OUTPUT", type=FILE)
@file_format
@click.option("--model", default="generalized", help="Or memory_polynomial, or table.")
@output("runs/fit")
def fit(**arguments: Any) -> None:
    """Fit a model to an amplifier's recorded input and output."""
    carry_out(**arguments)


@knp.command()
@click.argument("amplifier")
@click.argument("signal", type=FILE)
@file_format
@click.option("--model", default="generalized", help="Or memory_polynomial, or table.")
@click.option("--num-coefficients", default=50, help="Complex ones.")
@click.option("--bits", default=16, help="Of each coefficient's I and Q.")
@click.option("--papr-db", type=float, help="First cancel the peaks above this level.")
@click.option("--bandwidth", type=float, help="The occupied one in hertz, for --papr-db and ACPR.")
@spacing
@click.option("--format", "ending", default="sigmf", help="Or mat, npz, npy, csv or cfile.")
@output("runs/predistort")
def predistort(**arguments: Any) -> None:
    """Fit a predistorter, and predistort a signal with it.

    AMPLIFIER is a file from `knp fit`, or a model as for `knp compare`. SIGNAL must be at the
    scale at which it will drive that amplifier.
    """
    carry_out(**arguments)


def carry_out(as_json: bool, **arguments: Any) -> None:
    # Without these, TensorFlow prints a dozen notices.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ.setdefault("MPLBACKEND", "agg")
    commands = importlib.import_module("keras_noma_papr.cli")
    try:
        with contextlib.redirect_stdout(sys.stderr):  # progress is no result
            results = getattr(commands, str(click.get_current_context().info_name))(**arguments)
    except (ValueError, TypeError, OSError) as error:
        names = "|".join(arguments)
        message = re.sub(f"`({names})`", lambda found: _as_option(found[1]), str(error))
        raise click.ClickException(message) from error
    click.echo(commands.as_json(results) if as_json else commands.as_text(results))


def _as_option(name: str) -> str:
    [parameter] = (own for own in click.get_current_context().command.params if own.name == name)
    return parameter.opts[0] if isinstance(parameter, click.Option) else name.upper()


def main() -> None:
    try:
        knp.main(standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        click.echo(f"Error: {' '.join(error.format_message().split())}", err=True)
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit("Interrupted.")
