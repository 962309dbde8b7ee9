import numpy as np

from cocluster.analysis.members import label_hashes
from cocluster.figures.profiles import profile


def named(client):
    findings = client.tab.findings
    return [
        [i.tolist() for i in c.indices]
        for c, name in zip(findings.result.coclusters, findings.names, strict=True)
        if name
    ]


def test_a_name_stays_with_its_members_and_passes_to_no_other(client):
    client.send("example", "covid").send("select", 0, 3)
    client.send("describe", client.tab.findings.identities[2], "name", "low")
    (members,), seen = named(client), set()
    moves = [("msr_merge", 0.2), ("msr_merge", 0.9), ("msq_merge", 0.5), ("msr_filter", 0.3), ("cut_0", 0.1)]
    for line, share in [*moves, *(("cut_1", share) for share in (0.1, 0.9))]:
        client.send("drag_line", line, share)
        found = [[i.tolist() for i in c.indices] for c in client.tab.findings.result.coclusters]
        assert named(client) == [members] * (members in found)
        seen.add(members in found)
    assert False in seen
    client.send("revisit", client.tab.analysis.names[0].members)
    assert (named(client), client.tab.findings.selected) == ([members], 3)


def test_repeated_labels_hash_apart():
    assert len(set(label_hashes(np.array(["a", "b", "a", "a"])))) == 4


def test_a_profile_is_the_mean_over_the_other_modes_members():
    rng = np.random.default_rng(0)
    x = np.where(rng.random((3000, 30, 12)) < 0.1, np.nan, rng.normal(size=(3000, 30, 12)))
    members = [np.flatnonzero(rng.random(n) < 0.8) for n in x.shape]
    np.testing.assert_allclose(
        np.divide(*profile(x, members, 0)), np.nanmean(x[:, members[1]][..., members[2]], (1, 2))
    )
    np.testing.assert_allclose(np.divide(*profile(x, members, 2)), np.nanmean(x[members[0]][:, members[1]], (0, 1)))
