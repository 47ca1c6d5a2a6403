"""WiFi scans that stand in for the garage's on a machine without them."""

import numpy as np

from soesn.datasets.public.wifi_garage import Fingerprints, cut_into_visits

TITLE = "Simulated garage"


def simulate_garage(random_state: int = 0) -> Fingerprints:
    """Simulated scans of 12 access points in a hall 30 m square, for a machine with no data.

    A signal falls with the logarithm of the distance, is weaker or stronger in fixed places, and
    varies from scan to scan. There are 64 training positions on a grid, and 49 test positions
    between them.

    Examples
    --------
    >>> from soesn.datasets import simulate_garage
    >>> simulate_garage()
    <Fingerprints Simulated garage: 565 scans at 113 positions>
    """
    rng = np.random.default_rng(random_state)
    access_points, waves = rng.uniform(0, 30, (12, 2)), rng.normal(0, 0.3, (2, 12))
    surveys = []
    for survey, ticks in {"01/trn01": range(1, 30, 4), "01/tst01": range(3, 30, 4)}.items():
        places = np.repeat([(x, y) for x in ticks for y in ticks], 5, axis=0).astype(float)
        distances = np.linalg.norm(places[:, None] - access_points, axis=2)
        signals = -40 - 30 * np.log10(1 + distances) + 3 * np.sin(places @ waves)
        signals = np.round(signals + rng.normal(0, 4, signals.shape))
        surveys.append((survey, np.where(signals < -90, np.nan, signals), places))
    return cut_into_visits("simulated_garage", TITLE, surveys)
