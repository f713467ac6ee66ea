"""Encoders and decoders of downlink NOMA."""
