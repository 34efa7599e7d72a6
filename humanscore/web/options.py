"""The app's defaults. Importing this loads nothing heavy."""

OWNER = "owner"

STREAMLIT_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "server.enableAgentApi": False,
    "server.fileWatcherType": "none",
    "runner.postScriptGC": False,  # A full collection after each page would hold up everyone's votes.
    "theme.light.primaryColor": "#2563eb",
    "theme.dark.primaryColor": "#3b82f6",
}
"""Set however the app starts. What Streamlit needs before it imports app.py is in .streamlit/config.toml."""
