import logging
import warnings

import legacy

logging.basicConfig(format="%(filename)s:%(lineno)d %(funcName)s %(message)s")
for step in range(3):
    legacy.old_rate(step)
    warnings.warn("once for this line")
if step is 2:  # noqa: F632
    print("the compiler warned of this comparison")
