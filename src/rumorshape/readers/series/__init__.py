"""Series of counts per bin. `names` recognises one, `reading` gives its rows, and `bins` its bins."""
