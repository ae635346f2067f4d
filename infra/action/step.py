"""Runs the leaksweep of this checkout, whichever release the interpreter has installed."""

import sys
from pathlib import Path

if __name__ == "__main__":
    program = Path(__file__).resolve()
    sys.path.insert(0, str(program.parents[2] / "functions"))
    if sys.argv[1] == "cli":
        from leaksweep.cli import main

        main(sys.argv[2:])

    from leaksweep.integrations.github.steps import run

    sys.exit(run(sys.argv[1], Path(sys.argv[2]), program))
