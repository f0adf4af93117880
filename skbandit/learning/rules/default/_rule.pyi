from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from skbandit.learning.rules._base import Rule

@final
class Default(Rule):
    def __init__(self, design: Any) -> None: ...
    def last_gradient(self) -> NDArray[np.float64]: ...
