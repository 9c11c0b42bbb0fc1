"""Dicts whose order the outputters keep."""

from collections import OrderedDict, defaultdict

__all__ = ["DefaultOrderedDict", "OrderedDict"]

DefaultOrderedDict = defaultdict
