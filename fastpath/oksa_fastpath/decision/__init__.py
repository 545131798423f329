"""The learned accept/reject decision, as it runs on the line. It needs only plain arrays and NumPy.

It follows Eitzinger et al., "Assessment of the influence of adaptive components in trainable surface inspection
systems", Machine Vision and Applications 21 (2010), which is called "the paper" in this package. The paper gives the
structure and hardly any numbers, so a number without a source is our own choice.

A tunable number that is read while a piece is graded is a stored field, so that a revision fixes it. The field's
default is what earlier files mean, and never changes: to retune it, have training pass another value. A number that
only steers learning may be a constant, because whatever is learned makes a new revision.
"""
