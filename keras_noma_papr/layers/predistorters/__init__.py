"""Layers that go before an amplifier, to make the two linear."""
