"""Stands in for a slow and not quite reliable source."""

import random
import time


def download(rows: int, failure_rate: float = 0) -> dict[str, int]:
    time.sleep(random.uniform(10, 20))
    if random.random() < failure_rate:
        raise TimeoutError("the stock service did not answer")
    return {"inserts": round(random.gauss(rows, rows / 12))}
