"""Gunicorn's floor: one fixed reply to any request."""

from registration import under_gunicorn

BODY = b'{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"3"}]}}'
HEADERS = [("content-type", "application/json"), ("content-length", str(len(BODY)))]


def app(environ, start_response):
    environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
    start_response("200 OK", HEADERS)
    return [BODY]


under_gunicorn(app)
