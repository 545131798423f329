"""Operators overrule pieces, and the decision learns from them."""
