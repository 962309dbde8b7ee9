"""Who may make a request, and the routes beside Dash's own."""
