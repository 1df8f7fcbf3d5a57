"""The models inside a detector.

A detector has a *part* for each horizon and kind of edges. In a part, *experts* each give a cascade a score
for every label, and a *head* turns those scores into probabilities. The *prior* is the share of each label
that the probabilities assume. ``[row, label]`` in a comment names the axes of an array.
"""
