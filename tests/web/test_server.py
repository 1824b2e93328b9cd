import http.client
import socket
from urllib.parse import urlsplit

import aiohttp
import pytest

from imitate.core.errors import InputError
from imitate.web.server import LARGEST_MESSAGE, SEAT_TAKEN, one_seat, serving
from tests.web.driving import converse


async def echo(client):
    async for message in client:
        if message.type == aiohttp.WSMsgType.TEXT:
            await client.send_str(message.data)


@pytest.fixture
def link():
    with serving("teleop.html", [one_seat("/echo", echo)]) as link:
        yield urlsplit(link)


def ask(link, path, method="GET", **headers):
    connection = http.client.HTTPConnection(link.netloc)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as response:
        connection.close()
        return response


def test_link_serves_the_page_under_a_strict_policy(link):
    assert link.hostname == "127.0.0.1"
    for path in ("", "static/style.css", "static/teleop/main.js"):
        response = ask(link, link.path + path)
        assert response.status == 200
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
    assert ask(link, link.path.rstrip("/")).headers["Location"] == link.path


def test_nothing_is_served_without_the_whole_token(link):
    for path in ("/", "/static/style.css", "/echo", link.path[:-2] + "/", "/%C3%A9/"):
        assert ask(link, path).status == 403


def test_files_outside_static_are_not_served(link):
    for path in ("static/../server.py", "static/%2e%2e/server.py"):
        assert ask(link, link.path + path).status in (403, 404)


@pytest.mark.parametrize("host", ["localhost:1234", "127.0.0.1:8080", "[::1]:9", "localhost"])
def test_tunnel_may_change_the_port(link, host):
    assert ask(link, link.path, Host=host, Origin=f"http://{host}").status == 200


@pytest.mark.parametrize("host", ["other.invalid", "localhost.other.invalid:80", ""])
def test_other_host_names_are_refused(link, host):
    assert ask(link, link.path, Host=host).status == 403


def test_only_the_own_page_may_connect_or_post(link):
    assert ask(link, link.path, "POST").status == 403

    async def talk(connect):
        for origin in (None, "null", "http://other.invalid", "http://127.0.0.1:1"):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await connect(origin)

    converse(f"{link.geturl()}echo", talk)


def test_second_client_is_turned_away_and_the_first_goes_on(link):
    async def talk(connect):
        async with connect() as first, connect() as second:
            assert (await second.receive()).data == SEAT_TAKEN
            await first.send_str("still here")
            assert await first.receive_str() == "still here"

    converse(f"{link.geturl()}echo", talk)


def test_large_message_closes_the_connection(link):
    async def talk(connect):
        async with connect() as client:
            await client.send_str("x" * (LARGEST_MESSAGE + 1))
            assert (await client.receive()).data == aiohttp.WSCloseCode.MESSAGE_TOO_BIG

    converse(f"{link.geturl()}echo", talk)


def test_busy_port_names_the_cure():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match="another --port"), serving("teleop.html", [], port):
            pass
