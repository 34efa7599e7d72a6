"""What Streamlit's front end is told about the site that hosts it."""

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# No other site may steer the app. Streamlit's dialog about a lost connection would cover the video and take
# the keys, while the player carries on, keeps the votes, and says so itself.
_HOST_CONFIG = {"allowedOrigins": [], "useExternalAuthToken": False, "blockErrorDialogs": True}


def host_config(app: ASGIApp) -> ASGIApp:
    """Middleware that answers in Streamlit's stead, since no route of ours may lie under /_stcore/."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        asked = scope["type"] == "http" and scope["path"].endswith("/_stcore/host-config")
        await (JSONResponse(_HOST_CONFIG) if asked else app)(scope, receive, send)

    return answer
