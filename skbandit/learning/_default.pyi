from skbandit.learning._rule import BanditRule
from skbandit.learning._tracers import Tracer

class Default(BanditRule):
    def __init__(self, tracer: Tracer | None, n_labels: int, calibrates: bool = False) -> None: ...
