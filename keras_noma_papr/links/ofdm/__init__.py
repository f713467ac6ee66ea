"""The OFDM link and its two halves."""
