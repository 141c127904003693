"""The local page of `suffuse review`. It needs the extra of that name."""

from suffuse._base.checks import require

for _module in ("starlette", "uvicorn", "filelock"):
    require(_module, "suffuse review", "suffuse[review]")

from suffuse.review._app import make_app  # noqa: E402
from suffuse.review._items import Items  # noqa: E402
from suffuse.review._label_file import LabelFile  # noqa: E402
from suffuse.review._learner import Learner  # noqa: E402
from suffuse.review._server import listen, serve  # noqa: E402
from suffuse.review._session import Session  # noqa: E402

__all__ = ["Items", "LabelFile", "Learner", "Session", "listen", "make_app", "serve"]
