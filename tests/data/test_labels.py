import pytest

from cocluster.data.labels import natural_order


@pytest.mark.parametrize(
    "labels",
    [
        ["-10", "-2", "0", "1e-3", "0.05", "0.1", "0.25", "2", "10", "NA"],
        ["0,05", "0,1", "2"],
        ["IL-2", "IL-10", "il-11", "TNF"],
        ["day -7", "day -1", "day 2", "day 10"],
        ["0", "500 nM", "3.33 um", "10.0 µM", "1 mM", "DMSO"],
        ["30 min", "2h", "24 h", "2 days"],
        ["2023-12-31", "2024-01-02", "2024-10-01"],
        ["Mon", "Tues", "thursday", "Sun"],
        ["Feb", "Apr", "Sept", "Dec"],
        ["28 Dec 2025", "3 Jan 2026", "1 Feb 2026"],
        ["28/11/2025", "03/01/2026", "20/01/2026"],
        ["11/28/25", "1/3/26", "2/1/26"],
        ["Nov-25", "Jan-26"],
        ["10 nM", "300 nM", "1,000 nM", "2 uM"],
        ["0,5 nM", "1,250 nM", "2 nM"],
    ],
)
def test_natural_order(labels):
    backwards = labels[::-1]
    assert [backwards[i] for i in natural_order(backwards)] == labels
