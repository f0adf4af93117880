from skbandit.structures._items import Items

class Structure:
    width: int
    stride: int
    n_shared: int
    first: int
    step: int
    rows_compete: bool
    is_binary: bool
    n_rows: int
    n_parts: int
    max_length: int
    def bind(self, items: Items) -> int: ...
