from typing import final

@final
class Standardiser:
    def __init__(self, is_centring: bool, is_robust: bool = False) -> None: ...
