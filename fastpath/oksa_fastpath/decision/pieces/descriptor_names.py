"""The layout of `Defect.descriptors`."""

LEVELS = 32  # histogram bins, and so the thresholds that adaptive feature calculation chooses from
LEVEL_WIDTH = 256 // LEVELS

# Sizes are in mm. The core is the part with more than half of the peak contrast.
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
