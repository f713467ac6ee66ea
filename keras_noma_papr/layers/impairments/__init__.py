"""Imperfect oscillators, clocks, modulators and converters."""
