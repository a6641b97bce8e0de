"""`softmax-lab`: open the app, from any folder."""

from argparse import Namespace
from pathlib import Path

from streamlit.web import cli

from softmax_core.errors import LabError


def app_path() -> Path:
    """Streamlit reads the `.streamlit/config.toml` beside it, in a wheel as in a checkout."""
    root = Path(__file__).parents[2]
    installed = root / "softmax_app" / "app.py"
    return installed if installed.exists() else root / "app.py"


def run(args: Namespace) -> int:
    if args.port is not None and not 0 < args.port < 2**16:
        raise LabError(f"The port must be from 1 to 65535, not {args.port}.")
    port = [f"--server.port={args.port}"] if args.port else []
    return cli.main(["run", str(app_path()), *port, *args.streamlit], prog_name="streamlit")
