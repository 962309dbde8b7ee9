"""From each released version of a stored analysis to the next."""

from typing import Any

from cocluster.data.plan import UNRECORDED

VERSION = 2


def migrated(fields: Any) -> Any:
    """Bring the fields of a stored analysis up to `VERSION`. What is malformed is left for validation to refuse."""
    if isinstance(fields, dict) and fields.get("version") == 1:
        try:
            return _from_1(_with_plain_measures(fields))
        except (AttributeError, KeyError, TypeError):
            raise ValueError("They do not have the form of version 1.") from None
    return fields


def _with_plain_measures(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 1 measured strength against zero, and an MSR with missing cells by each index's mean, on a full grid."""
    return fields | {
        key: [
            one | {"lines": {"score": "msr"} | one.get("lines", {}) | {"measures": "plain", "detail": "grid"}}
            for one in fields[key]
        ]
        for key in ("layers", "names")
        if key in fields
    }


def _from_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held no results, so they are computed when it is opened."""
    steps, robust = fields["recipe"].get("preparation", {}), fields.get("robust", {})
    if steps.get("part"):  # It showed the split that gave a part without asking for it.
        split = {"penalty": steps.get("part_penalty") or 1, "modes": steps.get("part_modes", ())}
        robust = robust | {"asked": True, "settings": split}
    view = {"show": "coclusters"} | fields.get("view", {})
    # Its fit had one noise level for all cells.
    recipe = fields["recipe"] | {"fit": fields["recipe"].get("fit", {}) | {"noise": "equal"}}
    return fields | {"version": 2, "robust": robust, "recipe": recipe, "view": view, "plan": UNRECORDED}
