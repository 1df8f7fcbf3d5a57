"""The tables and figures of Serpanos, Xenos et al. (2022), recomputed. ``published.csv`` has theirs."""

from rumorshape.study.reproduction.run import Reproduction, reproduce

__all__ = ["Reproduction", "reproduce"]
