"""Lambda entry points, and the only wiring."""

import gc

# By default the collector takes about a tenth of a cold start, and more of a large sweep. It is
# set here so that it comes before the heavy imports.
gc.set_threshold(100_000)
