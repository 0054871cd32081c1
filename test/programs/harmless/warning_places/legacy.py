import logging
import warnings

warnings.warn("legacy is deprecated", FutureWarning, stacklevel=2)


def old_rate(step):
    warnings.warn("use new_rate", FutureWarning, stacklevel=2)
    logging.getLogger().warning("called", stacklevel=2)
    assert (step, "always true")  # noqa: F631
