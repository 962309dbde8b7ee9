"""Numbers as people type them."""

import math
import re

from cocluster.errors import InputError


def number(words: str) -> float:
    """Read a number, with a decimal point or a decimal comma."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", words.strip()):
        raise InputError(f"“{words}” can be read in two ways. Leave out the comma, or use a decimal point.")
    try:
        value = float(words.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"“{words}” is not a number.")
    return value


def whole(words: str) -> int:
    """Read a count, whose thousands may be set apart."""
    digits = re.sub(r"[,. ](?=\d{3}\b)", "", words.strip())
    if not re.fullmatch(r"0*[1-9]\d{0,11}", digits):
        raise InputError(f"“{words}” is not a whole number of 1 or more.")
    return int(digits)
