from typing import final

from numpy.typing import DTypeLike

from skbandit.structures._base import Structure
from skbandit.structures._inference import Inference, Linear

@final
class Products(Linear):
    def __init__(self, linear: Linear, structure: Structure, dtype: DTypeLike) -> None: ...

@final
class DenseInference(Inference): ...
