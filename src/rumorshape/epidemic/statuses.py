"""The status of a fit, by either method."""

CONVERGED, STILL_IMPROVING, NOT_IDENTIFIED, TOO_FEW_POSTS, WINDOW_TOO_SHORT, NO_GROWTH, BAD_COUNTS = range(7)

#: What a fit needs: accounts for least squares, and posts after the root for likelihood.
FEWEST_ACCOUNTS = 3
FEWEST_POSTS = 10
#: A fit is identified if each essential quantity's 95% interval stays within this factor of its estimate.
IDENTIFIED_WITHIN = 2.0

#: What each status means, in the order of the codes. The first three come with parameters.
STATUSES = {
    "converged": "The search had stopped finding noticeably better curves, and the data pin the model's "
    f"rates down to within a factor of {IDENTIFIED_WITHIN:g}.",
    "still improving": "The search ran out of steps. The fit is usable, but a closer one may exist.",
    "not identified": "The curve fits as stated, but very different parameters fit about as well. Use the "
    "curve and not the parameters, try a simpler --model, or see what --intervals leaves open.",
    "too few posts": f"Least squares needs {FEWEST_ACCOUNTS} accounts, and likelihood {FEWEST_POSTS} posts "
    "after the root. Try a longer --horizon.",
    "window too short": "The window has too few minutes, or bins, for the model's unknowns. Give a longer "
    "--horizon or a shorter --bin, or observe for longer.",
    "no growth": "Every post came at the same moment, or in one bin. Check the precision of the times.",
    "bad counts": "A row of this series could not be used. The note on reading names its line.",
}
