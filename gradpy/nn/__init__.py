"""Layers, losses and the `Module` that holds them."""

from gradpy.nn import attention, functional, init, modules, parallel, parameter, utils
from gradpy.nn.modules.activation import *
from gradpy.nn.modules.adaptive import *
from gradpy.nn.modules.attention import *
from gradpy.nn.modules.batchnorm import *
from gradpy.nn.modules.container import *
from gradpy.nn.modules.conv import *
from gradpy.nn.modules.distance import *
from gradpy.nn.modules.dropout import *
from gradpy.nn.modules.flatten import *
from gradpy.nn.modules.fold import *
from gradpy.nn.modules.instancenorm import *
from gradpy.nn.modules.lazy import *
from gradpy.nn.modules.linear import *
from gradpy.nn.modules.loss import *
from gradpy.nn.modules.margins import *
from gradpy.nn.modules.module import *
from gradpy.nn.modules.normalization import *
from gradpy.nn.modules.padding import *
from gradpy.nn.modules.pixelshuffle import *
from gradpy.nn.modules.pooling import *
from gradpy.nn.modules.rnn import *
from gradpy.nn.modules.rnn_cells import *
from gradpy.nn.modules.sparse import *
from gradpy.nn.modules.transformer import *
from gradpy.nn.modules.upsampling import *
from gradpy.nn.parallel import DataParallel
from gradpy.nn.parameter import *

__all__ = ["DataParallel", "attention", "functional", "init", "parallel", "utils"]
__all__ += parameter.__all__
__all__ += modules.activation.__all__
__all__ += modules.adaptive.__all__
__all__ += modules.attention.__all__
__all__ += modules.batchnorm.__all__
__all__ += modules.container.__all__
__all__ += modules.conv.__all__
__all__ += modules.distance.__all__
__all__ += modules.dropout.__all__
__all__ += modules.flatten.__all__
__all__ += modules.fold.__all__
__all__ += modules.instancenorm.__all__
__all__ += modules.lazy.__all__
__all__ += modules.linear.__all__
__all__ += modules.loss.__all__
__all__ += modules.margins.__all__
__all__ += modules.module.__all__
__all__ += modules.normalization.__all__
__all__ += modules.padding.__all__
__all__ += modules.pixelshuffle.__all__
__all__ += modules.pooling.__all__
__all__ += modules.rnn.__all__
__all__ += modules.rnn_cells.__all__
__all__ += modules.sparse.__all__
__all__ += modules.transformer.__all__
__all__ += modules.upsampling.__all__
