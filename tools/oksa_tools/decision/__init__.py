"""Trains the learned accept/reject decision in batch. `oksa_fastpath.decision` runs it, and cites "the paper".

To judge a piece is what a person does: to give the verdict that it is good or bad.

A number without a source is our own choice. What it leads to is stored in the decision, so changing one alters only
the decisions that are trained afterwards.
"""
