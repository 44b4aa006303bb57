"""Picture files and their bytes, on Pillow. Pictures are (channels, height, width), and are decoded on `cpu`."""

from gradpy.vision.io.decoding import *
from gradpy.vision.io.encoding import *
from gradpy.vision.io.files import read_file, write_file

__all__ = [
    "ImageReadMode", "decode_gif", "decode_image", "decode_jpeg", "decode_png", "decode_webp", "encode_jpeg",
    "encode_png", "read_file", "read_image", "write_file", "write_jpeg", "write_png",
]  # fmt: skip
