from typing import Any, final

from skbandit.learning.state import State
from skbandit.structures._base import Structure
from skbandit.structures._inference import Inference, Linear, Scorer
from skbandit.structures._items import Items

@final
class Policy:
    def __init__(self, tuning: Any) -> None: ...

class Showing(Inference):
    def __init__(
        self, structure: Structure, scorer: Scorer, items: Items, state: State, tuning: Any
    ) -> None: ...

def prediction_weights(state: State) -> Linear: ...
