"""Certificates for tests of TLS."""

import trustme


def create_tls_environment(directory):
    """Write a new authority's certificate and a node's into `directory`, and return Ray's TLS variables."""
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1", "localhost")
    pem_by_variable = {
        "RAY_TLS_CA_CERT": authority.cert_pem,
        "RAY_TLS_SERVER_CERT": certificate.cert_chain_pems[0],
        "RAY_TLS_SERVER_KEY": certificate.private_key_pem,
    }
    for name, pem in pem_by_variable.items():
        pem.write_to_path(directory / name)
    return {"RAY_USE_TLS": "1"} | {name: str(directory / name) for name in pem_by_variable}
