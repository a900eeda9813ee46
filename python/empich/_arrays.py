"""How the package reads a user's values."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def _hides_values(values: object, dimensions: int) -> bool:
    if isinstance(values, list | tuple):
        return dimensions > 1 and any(_hides_values(row, dimensions - 1) for row in values)
    return np.ma.is_masked(values)


def as_array(values: ArrayLike | None) -> NDArray[Any]:
    """np.asarray would drop the mask of an array, or of a list's rows."""
    array = np.asarray(values)
    if array is not values and _hides_values(values, array.ndim):
        raise TypeError("cannot take a masked array: its hidden values would count. Use filled()")
    return array
