"""Power amplifier models."""
