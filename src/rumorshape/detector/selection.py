from rumorshape.detector import FEWEST_PER_LABEL as FEWEST_PER_LABEL
from rumorshape.detector import MOST_LABELS as MOST_LABELS
from rumorshape.detector import traits_at as traits_at
