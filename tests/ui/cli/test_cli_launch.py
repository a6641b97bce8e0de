from ipaddress import ip_interface
from socket import AF_INET, AF_INET6
from types import SimpleNamespace

import psutil
import pytest

from softmax_ui.cli import launch, main
from softmax_ui.server import environment
from tests.support import ROOT


@pytest.fixture
def started(monkeypatch):
    """The words that Streamlit is started with."""
    words = []
    monkeypatch.setattr(launch.cli, "main", lambda given, **_: words.extend(given) or 0)
    return words


def with_network(monkeypatch, tunnels=(), **interfaces):
    addresses = {}
    for name, text in interfaces.items():
        given = ip_interface(text)
        family, mask = AF_INET6 if ":" in text else AF_INET, str(given.netmask)
        hardware = SimpleNamespace(family=psutil.AF_LINK, address="02-00-00-00-00-01", netmask=None)
        ip = SimpleNamespace(family=family, address=str(given.ip), netmask=mask * ("/" in text))
        addresses[name] = [ip] if name in tunnels else [hardware, ip]
    states = {name: SimpleNamespace(isup=name != "unplugged") for name in interfaces}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: states)


def test_without_share_the_address_is_left_to_our_config(started):
    assert main(["--port", "9000", "--server.headless=true"]) == 0
    assert started == ["run", str(ROOT / "app.py"), "--server.port=9000", "--server.headless=true"]


def test_our_options_may_follow_streamlits(started):
    assert main(["--server.headless", "true", "--port", "9000", "--theme.base=dark"]) == 0
    assert started[2:] == ["--server.port=9000", "--server.headless", "true", "--theme.base=dark"]


def test_share_hands_out_the_address_that_the_room_can_reach(started, monkeypatch, capsys):
    others = {"lo": "127.0.0.1", "unplugged": "192.0.2.1", "eth0": "169.254.0.9", "en1": "fe80::1"}
    with_network(monkeypatch, **others, docker0="198.51.100.1", wlan0="192.0.2.7")
    assert main(["--share"]) == 0
    assert started[2:] == ["--server.address=0.0.0.0", "--browser.serverAddress=192.0.2.7"]
    assert "also at 198.51.100.1.\n" in capsys.readouterr().out


@pytest.mark.parametrize("real", ["Wi-Fi", "vEthernet (External)", "br0"])
@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("vEthernet (WSL)", "172.27.112.1/20"),
        ("VirtualBox Host-Only Network", "192.168.56.1/24"),
        ("Ethernet 2", "192.168.56.1/24"),
        ("VMware Network Adapter VMnet8", "192.168.183.1/24"),
        ("Campus VPN", "10.8.0.6/24"),
        ("Tailscale", "100.101.102.103/32"),
    ],
)
def test_a_virtual_adapter_comes_last_whatever_its_name(monkeypatch, name, address, real):
    with_network(monkeypatch, ["Campus VPN"], **{name: address, real: "10.20.3.1/16"})
    assert launch.room_addresses() == ["10.20.3.1", address.partition("/")[0]]


def test_a_new_token_is_printed_and_one_that_was_set_is_not(started, monkeypatch, capsys):
    assert main(["--token"]) == 0
    token = environment.access_token()
    assert len(token) == 32 and token in capsys.readouterr().out
    assert main(["--token"]) == 0
    assert environment.access_token() == token and token not in capsys.readouterr().out


def test_share_with_a_token_still_keeps_visitors_apart(started, monkeypatch):
    with_network(monkeypatch, wlan0="192.0.2.7")
    assert main(["--share", "--token"]) == 0
    assert environment.sharing_is_asked() and environment.access_token()


@pytest.mark.parametrize("value", ["0", "a term", "1.5"])
def test_a_bad_setting_ends_the_start_with_its_name(monkeypatch, capsys, value):
    monkeypatch.setenv("SOFTMAX_LAB_KEEP_DAYS", value)
    with pytest.raises(SystemExit, match="2"):
        environment.check()
    assert "SOFTMAX_LAB_KEEP_DAYS must be a whole number of days" in capsys.readouterr().err


def test_share_without_a_network_says_so(started, monkeypatch, capsys):
    with_network(monkeypatch, lo="127.0.0.1")
    assert main(["--share"]) == 0
    assert "--browser.serverAddress=localhost" in started
    assert "on no network" in capsys.readouterr().out


@pytest.mark.parametrize("port", ["0", "65536"])
def test_a_bad_port_starts_nothing(started, capsys, port):
    assert main(["--port", port]) == 2
    assert not started and "from 1 to 65535" in capsys.readouterr().err
