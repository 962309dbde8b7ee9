"""What an interaction costs, counted and not timed."""

from unittest import mock

import numpy as np

from cocluster.analysis import fitted
from cocluster.figures import slices


def test_at_full_size_a_drag_is_small_and_only_a_cut_reads_the_tensor(client):
    client.send("example", "screen")
    assert isinstance(client.tab.findings.fitted.x.values.base, np.memmap)
    with mock.patch.object(fitted, "sum_blocks", wraps=fitted.sum_blocks) as passes:
        for line in ("msr_filter", "msr_merge", "msq_filter", "msq_merge"):
            for share in (0.3, 0.6):
                client.send("drag_line", line, share, dragging=True)
                assert len(client.body) < 50_000
        assert passes.call_count == 0
        client.send("nudge_line", "cut_0", -1)
        assert passes.call_count == 1
    assert (client.n_jobs, client.notice) == (1, "")


def test_a_threshold_over_the_values_sends_only_their_outlines(client):
    client.send("example", "covid").send("view", "show", "data").send("drag_line", "msr_filter", 0.5, dragging=True)
    assert list(client.updates["slice-heatmaps"]) == ["relayoutData"]
    assert client.updates["slice-heatmaps"]["relayoutData"] == {"shapes": client.tab.findings.marks()}


def test_a_dragged_cut_reads_a_large_tensor_for_the_picture_only_once_it_is_let_go(client):
    def shown():
        return client.updates["slice-heatmaps"]["figure"]["data"][0]["colorbar"]["title"]["text"]

    client.send("example", "screen")
    with mock.patch.object(slices, "pooled_values", wraps=slices.pooled_values) as passes:
        client.send("drag_line", "cut_0", 0.05, dragging=True)
        assert (shown(), passes.call_count) == ("Layer", 0)
        client.send("drag_line", "cut_0", 0.05)
        assert (shown(), passes.call_count) == ("Data", 1)


def test_a_cut_stops_at_the_limit_and_says_so(client):
    client.send("example", "covid").send("drag_line", "cut_0", 0.0)
    assert client.tab.findings.n_clusters[0] == 50
    assert "the limit is 50 a mode and 2,000 blocks" in client.notice
