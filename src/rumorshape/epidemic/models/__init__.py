"""The models that are fitted by likelihood. A new one is a file like `si`, and a line below."""

from rumorshape.epidemic.models import hawkes, seir, seiz, si, sir, sis
from rumorshape.epidemic.models.definition import Model

MODELS = {
    "si": si.MODEL,
    "sis": sis.MODEL,
    "sir": sir.MODEL,
    "seir": seir.MODEL,
    "seiz": seiz.MODEL,
    "hawkes": hawkes.MODEL,
}

__all__ = ["MODELS", "Model"]
