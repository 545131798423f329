"""How looks are numbered. A recipe needs this to check its tables, and must load without the kernels."""

# The axes of a look. In colour they are rim, level, red over green, blue over green, and contrast.
# In grey they are rim, level, roughness, contrast along, and contrast across.
LOOK_SHAPE = 2, 16, 16, 16, 8
LOOKS = 1 << 16
OFF_PIECE = 0  # the look of a spot that is not wholly on the piece; no other look has level 0
ACROSS_STEP, ALONG_STEP = 0.35, 0.2  # of the contrasts in grey, as logarithms
CLIPPED = 15  # the level of a white spot, whose true level the sensor cannot tell
