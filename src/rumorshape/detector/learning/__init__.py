"""From labelled cascades to a detector. `training.train` calls the rest.

Each model is tested in two ways on rows that it did not learn from: *by fold*, with a model of the other
folds, and on *later* cascades, with a model of the earlier periods.
"""
