"""HTTP requests. Certificates are checked unless one request says verify_ssl=False."""

import base64
import json
import ssl
import urllib.error
import urllib.parse
import urllib.request
from typing import Any, Dict, Optional

from salt.utils import yaml
from salt.utils.stringutils import to_bytes

TIMEOUT = 60


def query(
    url: str,
    method: str = "GET",
    params: Optional[Dict[str, Any]] = None,
    data: Any = None,
    header_dict: Optional[Dict[str, str]] = None,
    *,
    decode: bool = False,
    decode_type: str = "auto",
    status: bool = False,
    headers: bool = False,
    text: bool = False,
    **options: Any,
) -> Dict[str, Any]:
    """Return the body and whichever parts are asked for; or the error, and any status."""
    if params:
        url += ("&" if "?" in url else "?") + urllib.parse.urlencode(params, doseq=True)
    if urllib.parse.urlsplit(url).scheme not in ("http", "https"):
        return {"error": "the URL must start with http:// or https://"}
    if isinstance(data, dict):
        data = urllib.parse.urlencode(data)
    request = urllib.request.Request(url, None if data is None else to_bytes(data), method=method)
    # These may be credentials, which must not follow a redirect to another host.
    for name, value in _headers(header_dict, options).items():
        request.add_unredirected_header(name, value)
    try:
        with urllib.request.urlopen(request, timeout=options.get("timeout", TIMEOUT), context=_tls(options)) as reply:
            content = reply.read()
    except urllib.error.HTTPError as error:
        return {"status": error.code, "error": f"HTTP {error.code}: {error.reason}", "body": _body(error.read())}
    except OSError as error:
        return {"error": str(error)}

    body = _body(content)
    parts = (("status", status, reply.status), ("headers", headers, dict(reply.headers)), ("text", text, body))
    result = {"body": body, **{name: value for name, wanted, value in parts if wanted}}
    if decode:
        form = reply.headers.get_content_type() if decode_type == "auto" else decode_type
        if "json" in form or "yaml" in form:
            result["dict"] = json.loads(body) if "json" in form else yaml.safe_load(body)
        else:
            result["text"] = body
    return result


def _headers(given: Optional[Dict[str, str]], options: Dict[str, Any]) -> Dict[str, str]:
    headers = dict(given or {})
    for line in options.get("header_list") or ():
        name, _, value = line.partition(":")
        headers[name.strip()] = value.strip()
    if options.get("username"):
        login = f"{options['username']}:{options.get('password') or ''}"
        headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
    return headers


def _tls(options: Dict[str, Any]) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=options.get("ca_bundle"))
    if options.get("verify_ssl") is False:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    cert = options.get("cert")
    if cert:
        context.load_cert_chain(*([cert] if isinstance(cert, str) else cert))
    return context


def _body(content: bytes) -> Any:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content
