"""The measurements behind `oksa bench`. They are not tests, because a busy machine must fail nothing."""
