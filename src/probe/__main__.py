"""The entry point of memstep.pyz."""

import sys

if sys.version_info < (3, 10):  # noqa: UP036 - this runs on whatever Python it is given
    sys.exit("Memstep needs Python 3.10 or later.")

from memstep_probe.standalone import main

main()
