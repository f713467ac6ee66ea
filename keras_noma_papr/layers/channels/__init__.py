"""Channels: noise and fading."""
