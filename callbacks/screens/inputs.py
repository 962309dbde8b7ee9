"""All that each stage of the findings depends on, for parts to name as their inputs."""

from dataclasses import dataclass
from typing import Self

from cocluster.analysis.findings import LayerFindings


@dataclass(frozen=True)
class Inputs:
    """Each stage holds those before it."""

    layer: tuple[object, ...]
    trees: tuple[object, ...]
    blocks: tuple[object, ...]
    result: tuple[object, ...]

    @classmethod
    def of(cls, findings: LayerFindings) -> Self:
        """Gather the inputs. The result counts by its blocks' labels, so a threshold that changes none redraws none."""
        lines = findings.lines
        layer = (findings.analysis.recipe.model_dump_json(), findings.analysis.digest(), findings.layer)
        trees = (*layer, lines.method, lines.linkage, lines.detail)
        blocks = (*trees, findings.n_clusters, lines.score_on, lines.measures)
        labels = hash(tuple(findings.result.block_labels.ravel().tolist()))
        return cls(
            layer, trees, blocks, (*blocks, findings.score, labels, "".join(findings.colours), findings.analysis.names)
        )
