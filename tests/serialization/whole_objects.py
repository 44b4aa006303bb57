"""Every layer, optimizer and scheduler, as a function of the library."""

import inspect

import gradpy

# By name, the arguments of the layers that need some.
ARGUMENTS = {
    "Linear LinearCrossEntropyLoss RNNCell LSTMCell GRUCell RNN LSTM GRU Embedding EmbeddingBag": (4, 4),
    "Bilinear": (4, 4, 2),
    "Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d ConvTranspose3d": (4, 2, 3),
    "BatchNorm1d BatchNorm2d BatchNorm3d InstanceNorm1d InstanceNorm2d InstanceNorm3d SyncBatchNorm": (4,),
    "LayerNorm RMSNorm": (4,),
    "GroupNorm": (2, 4),
    "MultiheadAttention": (4, 2),
    "TransformerEncoderLayer TransformerDecoderLayer": (4, 2, 8),
    "Transformer": (4, 2, 1, 1, 8),
    "Threshold": (0.1, 2.0),
    "Unflatten": (1, (2, 2)),
    "Fold": ((2, 2), 1),
    "AdaptiveLogSoftmaxWithLoss": (4, 6, [2]),
    "Softmax Softmin LogSoftmax": (1,),
    "Upsample UpsamplingNearest2d UpsamplingBilinear2d": (6,),
    "FractionalMaxPool2d FractionalMaxPool3d": (2, 2),
}
ARGUMENTS = {name: arguments for names, arguments in ARGUMENTS.items() for name in names.split()}


LAYERS = [
    name
    for name, kind in vars(gradpy.nn).items()
    if isinstance(kind, type) and issubclass(kind, gradpy.nn.Module) and not name.startswith("Lazy")
    if name not in ("Module", "Container", "RNNBase", "RNNCellBase", "DataParallel")
]
OPTIMIZERS = [name for name in gradpy.optim.__all__ if name[0].isupper() and name not in ("Optimizer", "SparseAdam")]


def layer(lib, name):
    kind = getattr(lib.nn, name)
    if name in ("TransformerEncoder", "TransformerDecoder"):
        return kind(layer(lib, f"{name}Layer"), 2)
    needed = [each for each in inspect.signature(kind).parameters.values() if each.default is each.empty]
    return kind(*ARGUMENTS.get(name, [2 for each in needed if each.kind is each.POSITIONAL_OR_KEYWORD]))


SCHEDULES = {
    "StepLR": (2,), "MultiStepLR": ([1, 3],), "ExponentialLR": (0.9,), "CosineAnnealingLR": (5,),
    "CosineAnnealingWarmRestarts": (3,), "CyclicLR": (0.01, 0.1, 2), "OneCycleLR": (0.1, 20), "ConstantLR": (),
    "LinearLR": (), "PolynomialLR": (), "ReduceLROnPlateau": ("min", 0.5, 0), "LambdaLR": (float,),
    "MultiplicativeLR": (float,), "SequentialLR": (), "ChainedScheduler": (),
}  # fmt: skip


def scheduler(lib, name, optimizer):
    kind = getattr(lib.optim.lr_scheduler, name)
    if name in ("SequentialLR", "ChainedScheduler"):
        parts = [scheduler(lib, each, optimizer) for each in ("ConstantLR", "ExponentialLR")]
        return kind(optimizer, parts, [3]) if name == "SequentialLR" else kind(parts)
    return kind(optimizer, *SCHEDULES[name])
