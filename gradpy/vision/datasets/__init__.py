"""Well-known image data sets, and folders of your own."""

from gradpy.vision.datasets.cifar import CIFAR10, CIFAR100
from gradpy.vision.datasets.fakedata import FakeData
from gradpy.vision.datasets.folder import DatasetFolder, ImageFolder
from gradpy.vision.datasets.mnist import MNIST, FashionMNIST
from gradpy.vision.datasets.vision import VisionDataset

__all__ = ["CIFAR10", "CIFAR100", "MNIST", "DatasetFolder", "FakeData", "FashionMNIST", "ImageFolder", "VisionDataset"]
