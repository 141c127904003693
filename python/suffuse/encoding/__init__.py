"""Columns of any kind to rows of numbers."""

from suffuse.encoding._columns import Categories, Column, LeftOut, Numbers, interpret
from suffuse.encoding._matrix import Features, assemble
from suffuse.encoding._scaling import Spread, measure, ranges_differ_widely

__all__ = [
    "Categories",
    "Column",
    "Features",
    "LeftOut",
    "Numbers",
    "Spread",
    "assemble",
    "interpret",
    "measure",
    "ranges_differ_widely",
]
