from typing import Any, final

import numpy as np

POSITION: np.dtype[Any]

@final
class Clicks:
    def __init__(self, n_positions: int, known_bias: Any, window: float) -> None: ...
