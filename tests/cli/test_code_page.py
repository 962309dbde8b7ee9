"""Windows writes redirected output, and any file opened without an encoding, in a code page."""

import pandas as pd

from cocluster import load_example
from tests.capped import capped

MAIN = """
import warnings
warnings.filterwarnings("error", category=EncodingWarning, module="cocluster")
from cocluster.cli import main
main()
"""


def test_a_name_outside_the_code_page_is_escaped_in_the_output_and_whole_in_the_files(tmp_path):
    table = load_example("constant").rename(slice="Δt").to_series().rename("value")
    table.to_csv(path := tmp_path / "données.csv")
    windows = {"PYTHONIOENCODING": "cp1252", "PYTHONWARNDEFAULTENCODING": "1"}
    said = capped(MAIN, "run", path, "--out", tmp_path / "résultats", "--no-images", **windows).decode("cp1252")
    assert "\\u0394t" in said
    assert "résultats" in said
    assert "Δt" in set(pd.read_csv(tmp_path / "résultats" / "members.csv")["mode"])
