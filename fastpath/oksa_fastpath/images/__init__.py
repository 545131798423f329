"""Finds image files, and reads them as the pixels that the inspector takes."""

from oksa_fastpath.images.headers import MAX_PIXELS, Header, image_size, read_header
from oksa_fastpath.images.listing import IMAGE_KINDS, is_image, list_files, list_images, natural_order, spread_order
from oksa_fastpath.images.pages import Page, list_pages, settle_bit_depth
from oksa_fastpath.images.reading import read_image

__all__ = [
    "IMAGE_KINDS",
    "MAX_PIXELS",
    "Header",
    "Page",
    "image_size",
    "is_image",
    "list_files",
    "list_images",
    "list_pages",
    "natural_order",
    "read_header",
    "read_image",
    "settle_bit_depth",
    "spread_order",
]
