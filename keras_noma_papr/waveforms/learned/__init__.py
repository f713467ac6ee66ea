"""The learned single-carrier waveform: its recipe, its two networks, and their parts."""
