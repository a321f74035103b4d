"""Mutual TLS for the market's connections, with the certificates that Ray uses on this node."""

import os
import ssl

from fleet.core.errors import FleetError

_PATH_VARIABLES = ("RAY_TLS_SERVER_CERT", "RAY_TLS_SERVER_KEY", "RAY_TLS_CA_CERT")


def create_tls_context(is_server: bool) -> ssl.SSLContext | None:
    """Return a context that accepts only peers certified by Ray's CA, or None if `$RAY_USE_TLS` is off.

    Raises:
        FleetError: A certificate or the key is not configured, or cannot be loaded.
    """
    if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
        return None
    if unset_variables := [name for name in _PATH_VARIABLES if not os.environ.get(name)]:
        raise FleetError(f"RAY_USE_TLS is on, so set {' and '.join(unset_variables)}")
    certificate_path, key_path, ca_path = (os.environ[name] for name in _PATH_VARIABLES)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if is_server else ssl.PROTOCOL_TLS_CLIENT)
    # Ray accepts an IP address listed as a DNS name, which Python rejects. The tokens identify the peer.
    context.check_hostname = False
    context.verify_mode = ssl.CERT_REQUIRED
    try:
        context.load_cert_chain(certificate_path, key_path)
        context.load_verify_locations(ca_path)
    except OSError as error:
        paths = ", ".join(f"{name}={os.environ[name]}" for name in _PATH_VARIABLES)
        raise FleetError(f"cannot load {paths}: {error}; each must be a readable PEM file") from None
    return context
