"""An analysis as files."""
