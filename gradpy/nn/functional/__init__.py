"""The layers and losses as plain functions, one file a family."""

from gradpy.nn.functional import (
    activation,
    attention,
    bilinear_forms,
    convolution,
    distance,
    dropouts,
    embeddings,
    grids,
    loss,
    margins,
    normalization,
    padding,
    pooling,
    rectifiers,
    regression,
    resampling,
    shrinking,
    softmaxes,
    volumes,
)
from gradpy.nn.functional.activation import *
from gradpy.nn.functional.attention import *
from gradpy.nn.functional.bilinear_forms import *
from gradpy.nn.functional.convolution import *
from gradpy.nn.functional.distance import *
from gradpy.nn.functional.dropouts import *
from gradpy.nn.functional.embeddings import *
from gradpy.nn.functional.grids import *
from gradpy.nn.functional.loss import *
from gradpy.nn.functional.margins import *
from gradpy.nn.functional.normalization import *
from gradpy.nn.functional.padding import *
from gradpy.nn.functional.pooling import *
from gradpy.nn.functional.rectifiers import *
from gradpy.nn.functional.regression import *
from gradpy.nn.functional.resampling import *
from gradpy.nn.functional.shrinking import *
from gradpy.nn.functional.softmaxes import *
from gradpy.nn.functional.volumes import *
from gradpy.ops.products import linear

__all__ = ["linear"]
__all__ += activation.__all__
__all__ += softmaxes.__all__
__all__ += shrinking.__all__
__all__ += regression.__all__
__all__ += rectifiers.__all__
__all__ += margins.__all__
__all__ += bilinear_forms.__all__
__all__ += attention.__all__
__all__ += convolution.__all__
__all__ += distance.__all__
__all__ += dropouts.__all__
__all__ += embeddings.__all__
__all__ += loss.__all__
__all__ += normalization.__all__
__all__ += padding.__all__
__all__ += pooling.__all__
__all__ += resampling.__all__
__all__ += grids.__all__
__all__ += volumes.__all__
