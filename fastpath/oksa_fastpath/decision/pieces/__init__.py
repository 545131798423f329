"""Makes one feature vector for a piece out of its defects, however many they are (the paper, 3 and 4).

As in the paper, object features describe one defect, and aggregated features describe the whole piece.
"""
