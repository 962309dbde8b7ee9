"""Moved to `examples`."""

from cocluster.data.examples.simulations import planted_blocks, thesis_simulation

__all__ = ["planted_blocks", "thesis_simulation"]
