"""Series of counts per bin. `names` tells one from posts, `reading` gives its rows, and `bins` its bins."""
