from . import experiments as experiments
from . import heterophily as heterophily
from . import metrics as metrics
from . import models as models
from . import ops as ops
from . import patterns as patterns
from . import plots as plots
from .data.loading import load as load
from .data.simulator import simulate as simulate
from .experiments import sweep as sweep
from .graph import Graph as Graph
from .heterophily import halo as halo
from .metrics import Split as Split
from .metrics import evaluate as evaluate
from .metrics import split as split
from .models.huge import HUGE as HUGE
from .models.naast import NAAST as NAAST
from .models.registry import detector as detector
from .scoring.api import score_tables as score_tables
from .scoring.loading import load_model as load_model
from .scoring.review import Review as Review

__version__: str
