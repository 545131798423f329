"""Setting up a camera: focus and exposure, dark and white profiles, pixel size, and images to train on."""
