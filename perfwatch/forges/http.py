"""JSON over HTTP, with bounded patience and no blind repeat of a POST."""

import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from pydantic import BaseModel, ValidationError
from requests.adapters import HTTPAdapter

from perfwatch.errors import PerfwatchError

ATTEMPTS = 4
# All the waits of one client together.
PATIENCE_S = 150.0
MAX_PAGES = 100
_TIMEOUT_S = 20.0
# What GitHub asks for when a rate limit names no time.
_UNSTATED_WAIT_S = 60.0
_PRIVATE_CA = (
    ". If the server's certificate comes from your own authority, set REQUESTS_CA_BUNDLE to the "
    "file that holds the authority's certificate."
)

Shape = TypeVar("Shape", bound=BaseModel)


class ForgeError(PerfwatchError):
    """GitHub or GitLab could not be asked, or refused."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class UncertainError(ForgeError):
    """The request may or may not have taken effect."""


class _AlsoTrusting(HTTPAdapter):
    """Trusts a file's certificates beside the usual ones. As for git, it need not hold a root."""

    def __init__(self, path: str) -> None:
        try:
            self._context = ssl.create_default_context(cafile=path)
        except OSError as error:
            raise ForgeError(f"The certificates in {path} cannot be read: {error}") from error
        self._context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        super().__init__()

    def build_connection_pool_key_attributes(self, *arguments: Any, **named: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **named)
        return host, {**pool, "ssl_context": self._context}


class Api:
    def __init__(self, url: str, headers: Mapping[str, str], ca_file: str = "") -> None:
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            # The HTTP library's own complaint would quote the token.
            raise ForgeError("The token holds a line break or the like. Set it again.")
        self._url, self._headers = url.rstrip("/"), {"User-Agent": "perfwatch", **headers}
        self._patience_s, self._ca_file = PATIENCE_S, ca_file

    def get(self, path: str, shape: type[Shape]) -> Shape:
        return _parse(shape, _json(self._repeating("GET", self._url + path)), path)

    def each(self, path: str, shape: type[Shape], **query: str) -> Iterator[Shape]:
        """Every item of a list, page after page."""
        response = self._repeating("GET", self._url + path, params={"per_page": "100", **query})
        for _ in range(MAX_PAGES):
            items = _json(response)
            if not isinstance(items, list):
                raise ForgeError(f"GET {path} did not answer with a list. Check the API's address.")
            yield from (_parse(shape, item, path) for item in items)
            following = response.links.get("next", {}).get("url")
            if following is None:
                return
            if urlsplit(following)[:2] != urlsplit(self._url)[:2]:
                raise ForgeError(f"GET {path} continues on another host, which gets no token.")
            response = self._repeating("GET", following)
        raise ForgeError(f"GET {path} has more than the limit of {MAX_PAGES} pages.")

    def change(self, method: str, path: str, fields: Mapping[str, str] | None = None) -> None:
        """A request that does no harm if it arrives twice."""
        self._repeating(method, self._url + path, json=fields)

    def create(self, path: str, fields: Mapping[str, str], stored: Callable[[], bool]) -> None:
        """POST. If the answer is lost, ask `stored` before sending it again."""
        for attempt in range(1, ATTEMPTS + 1):
            try:
                self._send("POST", self._url + path, json=fields)
                return
            except UncertainError:
                waited = self._wait(2 ** (attempt - 1))
                if stored():
                    return
                if attempt == ATTEMPTS or not waited:
                    raise

    def _repeating(self, method: str, url: str, **content: Any) -> requests.Response:
        for attempt in range(ATTEMPTS - 1):
            try:
                return self._send(method, url, **content)
            except UncertainError:
                if not self._wait(2**attempt):
                    raise
        return self._send(method, url, **content)

    def _send(self, method: str, url: str, **content: Any) -> requests.Response:
        """One request that gets past the rate limit."""
        what = f"{method} {urlsplit(url).path}"
        for attempt in range(1, ATTEMPTS + 1):
            try:
                response = self._request(method, url, **content)
            except requests.RequestException as error:
                remedy = _PRIVATE_CA if isinstance(error, requests.exceptions.SSLError) else ""
                raise UncertainError(f"{what} got no answer: {error}{remedy}") from error
            status = response.status_code
            if status < HTTPStatus.MULTIPLE_CHOICES:
                return response
            complaint = f"{what} answered {status}: {response.text[:300].strip()}"
            wait_s = _rate_limit_wait(response, attempt)
            if wait_s is None:
                uncertain = status >= HTTPStatus.INTERNAL_SERVER_ERROR
                raise (UncertainError if uncertain else ForgeError)(complaint, status)
            if attempt == ATTEMPTS or not self._wait(wait_s):
                break
        raise ForgeError(f"The rate limit did not end in time. {complaint}")

    def _request(self, method: str, url: str, **content: Any) -> requests.Response:
        with requests.Session() as session:
            if self._ca_file:
                session.mount("https://", _AlsoTrusting(self._ca_file))
            # `auth` keeps ~/.netrc from replacing the token; a redirect could leak it.
            return session.request(
                method,
                url,
                headers=self._headers,
                auth=lambda request: request,
                allow_redirects=False,
                timeout=_TIMEOUT_S,
                **content,
            )

    def _wait(self, seconds: float) -> bool:
        if seconds > self._patience_s:
            return False
        self._patience_s -= seconds
        time.sleep(seconds)
        return True


def _rate_limit_wait(response: requests.Response, attempt: int) -> float | None:
    """None if this refusal is not a rate limit."""
    status, headers = response.status_code, response.headers
    if status not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    if (after := headers.get("retry-after", "")).isdecimal():
        return float(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(1.0, float(reset) - time.time())
    if status == HTTPStatus.TOO_MANY_REQUESTS or "rate limit" in response.text.lower():
        return _UNSTATED_WAIT_S * attempt
    return None


def _json(response: requests.Response) -> object:
    try:
        return response.json()
    except ValueError as error:
        path = urlsplit(response.url).path
        raise ForgeError(f"{path} did not answer with JSON. Check the API's address.") from error


def _parse(shape: type[Shape], content: object, path: str) -> Shape:
    try:
        return shape.model_validate(content)
    except ValidationError as error:
        raise ForgeError(f"{path} gave an unexpected answer. Check the API's address.") from error
