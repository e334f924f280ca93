"""A browser's requests, without the browser."""

import http.client
import ssl
from contextlib import closing
from functools import partial
from urllib.parse import urlencode


class Caller:
    def __init__(self, url, ca=None):
        self.origin, self.cookie = url.rstrip("/"), ""
        secure = partial(http.client.HTTPSConnection, context=ca and ssl.create_default_context(cafile=ca))
        self._connect = partial(secure if ca else http.client.HTTPConnection, self.origin.partition("//")[2])

    def __call__(self, path, form=None, **headers):
        usual = {
            "Origin": self.origin,
            "Cookie": self.cookie,
            "Content-Type": "application/x-www-form-urlencoded",
        }
        sent = {name.replace("_", "-"): value for name, value in (usual | headers).items() if value}
        with closing(self._connect()) as connection:
            connection.request("GET" if form is None else "POST", path, form and urlencode(form), sent)
            response = connection.getresponse()
            response.body = response.read()
            response.text = response.body.decode(errors="replace")
        kept = [each for each in response.headers.get_all("Set-Cookie", []) if "Max-Age=0" not in each]
        self.cookie = kept[0].partition(";")[0] if kept else self.cookie
        return response
