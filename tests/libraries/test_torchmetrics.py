import pytest
import torch
import torchmetrics
from inputs import DEVICE, integers, normal, uniform
from torchmetrics import (
    audio,
    classification,
    clustering,
    detection,
    image,
    nominal,
    regression,
    retrieval,
    segmentation,
    text,
)


def classes(seed):
    return normal(20, 3, seed=seed).softmax(1), integers(0, 3, 20, seed=seed)


def flags(seed):
    return uniform(20, 3, seed=seed), integers(0, 2, 20, 3, seed=seed)


def numbers(seed):
    return uniform(20, seed=seed) + 0.1, uniform(20, seed=seed + 5) + 0.1


def labels(seed):
    return integers(0, 3, 20, seed=seed), integers(0, 3, 20, seed=seed + 5)


def pictures(seed):
    return uniform(2, 3, 24, 24, seed=seed), uniform(2, 3, 24, 24, seed=seed) * 0.7 + uniform(
        2, 3, 24, 24, seed=7
    ) * 0.3


def sounds(seed):
    return normal(2, 600, seed=seed), normal(2, 600, seed=seed) + normal(2, 600, seed=7)


def queries(seed):
    return uniform(20, seed=seed), integers(0, 2, 20, seed=seed), integers(0, 3, 20, seed=seed + 5)


def boxes(seed):
    found = [
        {
            "boxes": (uniform(3, 4, seed=each) + torch.tensor([0, 0, 1, 1], device=DEVICE)) * 9,
            "labels": integers(0, 1, 3),
        }
        for each in (seed, 7)
    ]
    return [found[0]], [found[1]]


def rows(module, names, inputs, **options):
    return [pytest.param(getattr(module, name), options, inputs, id=name) for name in names.split()]


@pytest.mark.parametrize(
    ("metric", "options", "inputs"),
    [
        *rows(
            classification,
            "MulticlassAccuracy MulticlassF1Score MulticlassAUROC MulticlassAveragePrecision "
            "MulticlassConfusionMatrix MulticlassCalibrationError MulticlassCohenKappa "
            "MulticlassMatthewsCorrCoef MulticlassJaccardIndex MulticlassHingeLoss",
            classes,
            num_classes=3,
        ),
        *rows(classification, "MulticlassROC", classes, num_classes=3, thresholds=5),
        *rows(
            classification,
            "MultilabelRecall MultilabelAUROC MultilabelRankingLoss MultilabelExactMatch",
            flags,
            num_labels=3,
        ),
        *rows(classification, "BinaryAUROC BinaryPrecision BinaryStatScores", flags),
        *rows(
            regression,
            "MeanSquaredError R2Score PearsonCorrCoef SpearmanCorrCoef KendallRankCorrCoef "
            "ExplainedVariance ConcordanceCorrCoef MeanAbsolutePercentageError",
            numbers,
        ),
        *rows(image, "StructuralSimilarityIndexMeasure UniversalImageQualityIndex SpectralAngleMapper", pictures),
        *rows(image, "PeakSignalNoiseRatio", pictures, data_range=1.0),
        *rows(audio, "SignalNoiseRatio ScaleInvariantSignalDistortionRatio SignalDistortionRatio", sounds),
        *rows(retrieval, "RetrievalMAP RetrievalMRR RetrievalNormalizedDCG", queries),
        *rows(clustering, "AdjustedRandScore NormalizedMutualInfoScore", labels),
        *rows(nominal, "CramersV", labels, num_classes=3),
        *rows(
            segmentation,
            "MeanIoU DiceScore",
            lambda seed: [each.view(1, 4, 5) for each in labels(seed)],
            num_classes=3,
            input_format="index",
        ),
        *rows(detection, "IntersectionOverUnion", boxes),
        *rows(text, "Perplexity", lambda seed: [each[None] for each in classes(seed)]),
        *rows(text, "WordErrorRate", lambda seed: (["a b c"], ["a c c d"])),
    ],
)
def test_metric(expect, metric, options, inputs):
    metric = metric(**options).to(DEVICE)
    metric(*inputs(0))
    metric.update(*inputs(1))
    result = metric.compute()
    expect(list(result.values()) if isinstance(result, dict) else result)


def test_collection(expect):
    both = [classification.MulticlassAccuracy(3), classification.MulticlassPrecision(3)]
    collection = torchmetrics.MetricCollection(both, prefix="a_").to(DEVICE).clone()
    for seed in range(3):
        collection.update(*classes(seed))
    expect(list(collection.compute().values()), (both[0] + 1).to(DEVICE)(*classes(0)))
