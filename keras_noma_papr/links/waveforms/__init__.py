"""Waveforms, classical and learned: interchangeable parts of an OFDM link."""
