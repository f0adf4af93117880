from typing import Any, final

@final
class Likelihood:
    def __init__(self, models: Any, hint: Any, window: float) -> None: ...
