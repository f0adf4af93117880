from skbandit.structures._base import Structure

class Forest(Structure):
    distinct: bool
    def __init__(self, distinct: bool = False) -> None: ...

class Edges(Structure): ...
