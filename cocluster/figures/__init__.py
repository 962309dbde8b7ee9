"""Results as Plotly figures, built as plain dicts because validation costs more than drawing."""
