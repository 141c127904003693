from . import affinity as affinity
from . import approximate as approximate
from . import cluster as cluster
from . import community as community
from . import distributed as distributed
from . import graph as graph
from . import lpa as lpa
from . import multilabel as multilabel
from . import propagate as propagate
from . import rank as rank
from . import sparse as sparse
from . import text as text
from . import trees as trees

__version__: str

def instruction_set() -> str: ...
def available_instruction_sets() -> list[str]: ...
