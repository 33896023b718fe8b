"""A throwaway certificate authority, and a certificate that it signs for loopback."""

from pathlib import Path

from .process import HOST, program, run

# Python 3.13 verifies strictly, and wants the key usage and both key identifiers.
CONFIG = f"""\
[req]
distinguished_name = name
[name]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[server]
subjectAltName = IP:{HOST}, DNS:localhost
extendedKeyUsage = serverAuth
authorityKeyIdentifier = keyid
"""


def issue_certificates(folder: Path) -> tuple[Path, Path]:
    """Return two PEM files: the authority's certificate, and the server's key and certificate."""
    openssl = program("openssl")
    config, request = folder / "openssl.cnf", folder / "server.csr"
    ca_key, ca_file = folder / "ca.key", folder / "ca.pem"
    key, certificate = folder / "server.key", folder / "server.crt"
    config.write_text(CONFIG)
    new_key = [openssl, "req", "-config", str(config), "-newkey", "rsa:2048", "-nodes"]
    self_signed = ["-x509", "-extensions", "authority", "-days", "30"]
    run(*new_key, *self_signed, "-subj", "/CN=Throwaway CA", "-keyout", ca_key, "-out", ca_file)
    run(*new_key, "-subj", "/CN=localhost", "-keyout", key, "-out", request)
    sign = [openssl, "x509", "-req", "-sha256", "-days", "30", "-set_serial", "1"]
    extensions = ["-extfile", str(config), "-extensions", "server"]
    run(*sign, *extensions, "-CA", ca_file, "-CAkey", ca_key, "-in", request, "-out", certificate)
    identity = folder / "server.pem"
    identity.write_text(key.read_text() + certificate.read_text())
    return ca_file, identity
