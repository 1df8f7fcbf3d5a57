"""Which column of a table is which, and its rows as events.

A *title* is a column's name in the user's header, and a *role* is what the column holds, such as `post` or
`time`. A role is *stated* if the user gave it with --column. A *pointer* is a column that names each post's
parent. `choice` gives the titles their roles, and `mapping` then turns the rows into events.
"""
