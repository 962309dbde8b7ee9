"""An analysis: its settings, their stored form, and all that follows from them and a fit."""
