import re

import httpx
import pytest

from imgsom.web import copies, guard, naming, pictures, search, status


def test_every_route_of_the_api_needs_the_token(server, client):
    routers = (module.router for module in (copies, naming, pictures, search, status))
    for route in (route for router in routers for route in router.routes):
        (method,), path = route.methods, re.sub(r"\{\w+\}", "1", route.path)
        for given in ["", "Bearer wrong", f"Bearer {server.token[:-1]}"]:
            assert client.request(method, path, headers={"Authorization": given}).status_code == 401
    assert client.get("map?token=é", headers={"Authorization": ""}).status_code == 401


def test_the_bare_page_is_strict_and_gives_nothing_away(server):
    response = httpx.get(server.origin, trust_env=False)
    assert response.status_code == 200
    assert server.token not in response.text
    assert "set-cookie" not in response.headers
    assert response.headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in response.headers["content-security-policy"]


def test_only_loopback_names_are_answered(client):
    for host in ["example.test", "127.0.0.1.example.test", "localhost.example.test:80"]:
        assert client.get("map", headers={"Host": host}).status_code == 403
    assert client.get("map", headers={"Host": "localhost:8000"}).status_code == 200


def test_only_the_own_origin_may_write(server, client, library):
    def teach(origin):
        return client.patch("names", json={"ids": [1], "add": "cat"}, headers={"Origin": origin})

    for origin in ["http://example.test", "http://127.0.0.1:1", "null"]:
        assert teach(origin).status_code == 403
    assert library.names() == []
    assert teach(server.origin).status_code == 200


@pytest.mark.parametrize(
    ("body", "code"), [(b"x" * 1001, 413), (iter([b"x"]), 411)], ids=["long", "chunked"]
)
def test_a_body_that_is_or_may_be_too_large_is_refused(client, monkeypatch, body, code):
    monkeypatch.setattr(guard, "LARGEST_UPLOAD", 1000)
    assert client.post("outside", content=body).status_code == code
