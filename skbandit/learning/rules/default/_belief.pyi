from typing import final

@final
class Belief: ...
