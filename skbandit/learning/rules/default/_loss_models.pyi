from typing import Any, final

from skbandit.feedback._measures import Measure

class LossModel: ...

class RightOrWrong(LossModel):
    def __init__(self, lapse: float = 0) -> None: ...

@final
class WrongCount(LossModel):
    def __init__(self, n_guesses: int) -> None: ...

@final
class Guesses(LossModel):
    def __init__(
        self,
        measure: Measure,
        n_guesses: int,
        strays: Any = (),
        overlooked: float = 0,
        outside: int = 0,
        continues: Any = ...,
    ) -> None: ...
