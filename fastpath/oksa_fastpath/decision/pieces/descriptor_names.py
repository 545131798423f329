"""The layout of `Defect.descriptors`. Records and feedback store them, so it never changes.

The paper has 17 shape and 40 histogram features (6.1) and does not list them. These ones are our own.
"""

LEVELS = 32  # the bins of the contrast histogram, which are also the thresholds that training chooses from
LEVEL_WIDTH = 256 // LEVELS  # the contrast that one bin spans

# Sizes are in mm and mm2. The core is the pixels with more than half of the peak contrast.
SHAPE_NAMES = (
    *("area", "perimeter", "longest_caliper", "shortest_caliper", "major_axis", "minor_axis"),
    *("eccentricity", "alignment", "roundness", "box_fill", "ellipse_fill"),
    *("core_area", "core_major_axis", "core_minor_axis", "core_width", "core_length", "core_size"),
)
# Contrast runs from 0 to 255. A bin holds its share of the defect's pixels.
HISTOGRAM_NAMES = (
    *("mean", "deviation", "skewness", "kurtosis", "peak", "entropy", "brightness", "redness"),
    *(f"bin_{level * LEVEL_WIDTH}" for level in range(LEVELS)),
)
DESCRIPTOR_NAMES = SHAPE_NAMES + HISTOGRAM_NAMES
