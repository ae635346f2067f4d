"""Python imports this as it starts, because `leaksweep run` put it on PYTHONPATH.

Any version of Python must be able to run this file, so it has no function and no annotation.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
_package, _run = "_leaksweep_tagger", os.environ.get("LEAKSWEEP_AUTO_TAG")

# The private name keeps the package apart from any leaksweep that the program has installed.
if _run and sys.version_info >= (3, 8) and _package not in sys.modules:
    sys.modules[_package] = type(sys)(_package)
    sys.modules[_package].__path__ = [os.path.dirname(_here)]
    __import__(_package + ".hook").hook.start(_run)

# This file hides any other sitecustomize, so import that one in its place.
_this = sys.modules.pop(__name__)
_places = [(i, each) for i, each in enumerate(sys.path) if os.path.abspath(each) == _here]
sys.path[:] = [each for each in sys.path if os.path.abspath(each) != _here]
try:
    __import__(__name__)
except ImportError as error:
    if getattr(error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _this)
    for _index, _place in _places:
        sys.path.insert(_index, _place)
