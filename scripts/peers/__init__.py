"""What a careful user would write without parens: the baselines of the benchmark.

A learner is a function `fit(X, y)`, which returns a function from queries to labels. Classes are
numbered from 0, and a sample may lack some. `loops.py` makes ensembles of any learner, `peer.py`
joins a learner and a loop, and `script.py` is the start of a user's script.
"""
