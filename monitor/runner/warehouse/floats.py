"""Floating-point numbers of four bytes, which Python does not have."""

import struct

_MOST_DIGITS = 9


def as_single(number: float) -> float:
    """The nearest number that four bytes hold. Raises OverflowError if there is none."""
    return float(struct.unpack("<f", struct.pack("<f", number))[0])


def shortest_single(number: float) -> float:
    """The number as it was written: 12345.67 for the stored 12345.669921875."""
    stored = as_single(number)
    for digits in range(6, _MOST_DIGITS):
        short = float(f"{stored:.{digits}g}")
        try:
            if as_single(short) == stored:
                return short
        except OverflowError:  # Rounding has carried it past the largest.
            continue
    return float(f"{stored:.{_MOST_DIGITS}g}")
