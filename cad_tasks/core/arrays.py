"""The NumPy arrays that pass between packages."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indexes = NDArray[np.intp]
# Outcomes as scikit-learn takes them: 0 and 1.
Labels = NDArray[np.int64]
