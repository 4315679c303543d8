"""Bits that say what has happened to a key since a desk's rules were last judged."""

import numpy as np
from numpy.typing import NDArray

CHANGED = 1
"""Some bar changed."""
REWRITTEN = 2
"""A closed bar did."""
DOUBTED = 4
"""The trust in its feed changed."""
FOR_MONITORS = CHANGED | REWRITTEN | DOUBTED

UNSCORED = 8
"""Its open bar has a value that must be judged before the bar closes."""
TAKEN = 16
"""Only from a review of a held jump: the tick needs nothing more."""
URGENT = 32
"""It is to be judged at once, and its later ticks wait for that."""
NOTABLE = 64
"""It is to be judged at the end of the step."""
DEFERRED = 128
"""It changed in a quiet step."""
UNSHOWN = 256
"""It ticked after its scores were last shown."""
HEARD = 512

Marks = NDArray[np.int16]
