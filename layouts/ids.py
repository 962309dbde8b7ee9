"""Component ids. Those that ``assets/`` also names are marked."""

REQUEST = "request"  # assets
PAGE = "page"
BUSY = "busy"
JOB = "job"
JOB_RESULT = "job-result"
JOB_PANEL = "job-panel"  # assets
JOB_BAR = "job-bar"
JOB_STEP = "job-step"
CANCEL = "cancel"
NOTICE = "notice"  # assets
SCREEN = "screen"
CONTROL = "action"  # assets: the key of a control's pattern-matching id

TITLE = "title"
READING = "reading"
OUTCOME = "outcome"
LAYERS = "layers"
DATA_NOTES = "data-notes"
SUGGESTIONS = "suggestions"
FIT_FORM = "fit-form"
FIT_BUTTON = "fit-button"
FIT_NOTICES = "fit-notices"
METHOD = "method"
SCORE = "score"
SHOW = "show"
ARRANGE = "arrange"
HEATMAP = "slice-heatmaps"  # assets
COUNT = "cocluster-count"
SUMMARY = "cocluster-summary"
TABLE = "cocluster-table"


def card(line: str) -> str:
    """Return the id of the box around a draggable line, which is named ``cut_<mode>`` or as its threshold."""
    return f"card-{line}"


def graph(line: str) -> str:
    """Return the id of the plot under a line."""
    return f"graph-{line}"


def slider(line: str) -> str:
    """Return the id of a line."""
    return f"slider-{line}"


def entry(line: str) -> str:
    """Return the id of the box that holds a line's typed value and its reset button."""
    return f"entry-{line}"


def holds_entries(name: str) -> bool:
    """Tell whether a component holds boxes that people type in."""
    return name in (FIT_FORM, READING) or name.startswith(entry(""))
