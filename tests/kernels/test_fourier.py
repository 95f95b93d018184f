"""The transforms against numpy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.kernels.fourier import Transform
from monitor.recognition.fingerprint.block import PAST_SAMPLES, Block, sine_window
from monitor.recognition.fingerprint.waveform import HOP_BITS, IMAGINARY, REAL, Whitener


def _spectra(samples, window, hop):
    return np.fft.rfft(np.lib.stride_tricks.sliding_window_view(samples, len(window))[::hop] * window.astype(float))


@given(st.integers(0, 999), st.sampled_from([512, 1024, 4096]), st.sampled_from([256, 512]))
def test_a_spectrum_is_that_of_the_windowed_frame(seed, length, hop):
    rng = np.random.default_rng(seed)
    samples, window = rng.normal(size=length + 3 * hop).astype("f4"), rng.random(length).astype("f4")
    real, imaginary = Transform(window).spectra(samples, hop).swapaxes(0, 1)
    assert abs(real + 1j * imaginary - _spectra(samples, window, hop)[:, :-1]).max() < 1e-4


@pytest.mark.parametrize(("plane", "part"), [(REAL, np.real), (IMAGINARY, np.imag)])
def test_the_waveform_is_the_sign_of_the_whitened_signal(plane, part):
    samples = np.random.default_rng(0).normal(0, 0.1, PAST_SAMPLES + 8 * 512).astype("f4")
    phases = np.exp(1j * np.angle(_spectra(samples[PAST_SAMPLES - 512 :], sine_window(1024), 512)[:, :HOP_BITS]))
    phases[:, :6] = 0
    pieces = np.fft.ifft(phases, 2 * HOP_BITS) * sine_window(2 * HOP_BITS)
    signs = Whitener().feed(Block(samples)).planes[1:, plane].copy()
    heard = np.unpackbits(signs.view(np.uint8), axis=1, bitorder="little")
    assert np.array_equal(heard, part(pieces[1:, :HOP_BITS] + pieces[:-1, HOP_BITS:]) > 0)
