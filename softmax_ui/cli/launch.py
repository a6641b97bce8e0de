"""`softmax-lab`: open the app, from any folder."""

import os
import secrets
import socket
from argparse import Namespace
from ipaddress import IPv4Interface
from pathlib import Path

import click
from streamlit.web import cli

from softmax_core.errors import LabError
from softmax_ui.server import environment


def app_path() -> Path:
    """Streamlit reads the `.streamlit/config.toml` beside it, in a wheel as in a checkout."""
    root = Path(__file__).parents[2]
    installed = root / "softmax_app" / "app.py"
    return installed if installed.exists() else root / "app.py"


def room_addresses() -> list[str]:
    """This machine's addresses, with those of virtual adapters last.

    Names do not tell them apart: on Windows, VirtualBox's can be "Ethernet 2". But a tunnel has no
    hardware address, and on a network for containers or virtual machines this machine is the
    router, which takes the first address.
    """
    import psutil

    up, is_virtual = {name for name, stats in psutil.net_if_stats().items() if stats.isup}, {}
    for name, addresses in psutil.net_if_addrs().items():
        is_tunnel = all(each.family != psutil.AF_LINK for each in addresses)
        for each in addresses:
            if each.family == socket.AF_INET and name in up:
                ours = IPv4Interface((each.address, each.netmask or 24))
                if not (ours.is_loopback or ours.is_link_local):
                    is_router = ours.ip <= ours.network.network_address + 1
                    is_virtual[each.address] = is_tunnel or is_router
    return sorted(is_virtual, key=is_virtual.__getitem__)


def run(args: Namespace) -> int:
    if args.port is not None and not 0 < args.port < 2**16:
        raise LabError(f"The port must be from 1 to 65535, not {args.port}.")
    port = [f"--server.port={args.port}"] if args.port else []
    sharing = []
    if args.token and not environment.access_token():
        os.environ["SOFTMAX_LAB_TOKEN"] = token = secrets.token_hex(16)
        print(f"The page will ask for this token: {token}", flush=True)
    if args.share:
        os.environ["SOFTMAX_LAB_SHARED"] = "1"  # or a token would let visitors in as the owner
        first, *others = room_addresses() or ["localhost"]
        print("Sharing with your network. Hand out the URL below: each visitor's work is private.")
        if first == "localhost":
            print("This machine is on no network yet. Join the room's, then start again.")
        if others:
            print(f"If it does not work, this machine is also at {', '.join(others)}.")
        # Naming the address also keeps Streamlit from asking the internet what it is.
        sharing = ["--server.address=0.0.0.0", f"--browser.serverAddress={first}"]
    options = [*port, *sharing, *args.streamlit]
    try:
        cli.main(["run", str(app_path()), *options], prog_name="streamlit", standalone_mode=False)
    except click.ClickException as error:
        raise LabError(error.format_message()) from None
    except click.Abort:  # Ctrl-C, which is the usual way to close the app
        pass
    return 0
