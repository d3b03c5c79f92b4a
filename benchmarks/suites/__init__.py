"""One module a suite; each has a `run()` that returns its results as a DataFrame."""
