from typing import Any, final

@final
class AnswerModel:
    def __init__(self, design: Any) -> None: ...
