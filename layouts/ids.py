"""Component ids. The styles and scripts in ``assets/`` name some of them too."""

REQUEST = "request"
PAGE = "page"
JOB = "job"
JOB_RESULT = "job-result"
JOB_PANEL = "job-panel"
JOB_BAR = "job-bar"
JOB_STEP = "job-step"
CANCEL = "cancel"
NOTICE = "notice"
SCREEN = "screen"
CONTROL = "action"  # the key of a control's pattern-matching id

TITLE = "title"
READING = "reading"
CHOICES = "choices"
MORE_CHOICES = "more-choices"
PREVIEWS = "previews"
OUTCOME = "outcome"
LAYERS = "layers"
DATA_NOTES = "data-notes"
SUGGESTIONS = "suggestions"
FIT_FORM = "fit-form"
FIT_BUTTON = "fit-button"
FIT_NOTICES = "fit-notices"
STANDING = "standing"
METHOD = "method"
SCORE = "score"
SHOW = "show"
ARRANGE = "arrange"
HEATMAP = "slice-heatmaps"
COUNT = "cocluster-count"
SUMMARY = "cocluster-summary"
TABLE = "cocluster-table"
TABLE_BOX = "table-box"
LIST = "list"
LIST_BOX = "list-box"
LIST_TOOLS = "list-tools"
LIST_NOTE = "list-note"
LOST_NAMES = "lost-names"
LIST_PLOT = "list-plot"
ASSOCIATION = "association"

INSPECTOR = "inspector"
INSPECTOR_HEAD = "inspector-head"
INSPECTOR_LIST = "inspector-list"
INSPECTOR_PLOTS = "inspector-plots"
MEMBERS = "members"
ENRICHMENT = "enrichment"
OWN_HEATMAP = "own-heatmap"
PROFILES = "profiles"
SAMPLE_DOTS = "sample-dots"

SCREENS = "screens"
LINKS = "links"
EXPORTS = "exports"
SAVED = "saved"
FILES = "files"
DIAGNOSTICS = "diagnostics"
NOISE = "noise"
STABILITY = "stability"


def compared(score: str, part: str) -> str:
    """Return the id of the title or the graph of one score's side of the comparison."""
    return f"compare-{score}-{part}"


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
