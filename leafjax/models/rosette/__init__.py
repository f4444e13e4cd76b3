"""The fused counter, for the leaves of one plant: find it, take a close-up, and count."""
