"""The ops of detection and segmentation models."""

from gradpy.vision.ops.boxes import *
from gradpy.vision.ops.deform_conv import DeformConv2d, deform_conv2d
from gradpy.vision.ops.regions import *
from gradpy.vision.ops.suppression import batched_nms, nms

__all__ = [
    "DeformConv2d", "PSRoIAlign", "PSRoIPool", "RoIAlign", "RoIPool", "batched_nms", "box_area", "box_convert",
    "box_iou", "clip_boxes_to_image", "complete_box_iou", "deform_conv2d", "distance_box_iou", "generalized_box_iou",
    "masks_to_boxes", "nms", "ps_roi_align", "ps_roi_pool", "remove_small_boxes", "roi_align", "roi_pool",
]  # fmt: skip
