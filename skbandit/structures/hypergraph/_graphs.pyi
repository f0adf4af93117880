from collections.abc import Iterable

from skbandit.structures.hypergraph._layout import Layout

class Graphs:
    layouts: list[Layout]
    n: int
    def __init__(self, layouts: Iterable[Layout]) -> None: ...
    def words(self, i: int, derivation: Iterable[int]) -> list[str] | None: ...

class Speller: ...
