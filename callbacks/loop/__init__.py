"""The one loop between the page and the server: an action is applied, and what it changed is painted."""
