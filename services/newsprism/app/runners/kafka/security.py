"""Conversion of the TLS and SASL settings to FastStream's security options."""

import ssl

from faststream.security import BaseSecurity, SASLPlaintext, SASLScram256, SASLScram512

from newsprism.errors import NewsprismError
from newsprism.settings.kafka import BrokerSettings


def build_security(settings: BrokerSettings) -> BaseSecurity:
    context = _create_tls_context(settings)
    username, password = settings.kafka_username, settings.kafka_password
    if not username and not password:
        return BaseSecurity(context)
    if not username or not password:
        raise NewsprismError("--kafka-username and --kafka-password must be set together")
    match settings.kafka_sasl:
        case "PLAIN":
            return SASLPlaintext(username, password, context)
        case "SCRAM-SHA-256":
            return SASLScram256(username, password, context)
        case "SCRAM-SHA-512":
            return SASLScram512(username, password, context)


def _create_tls_context(settings: BrokerSettings) -> ssl.SSLContext | None:
    """Return a context that checks the broker's certificate and name."""
    files = settings.kafka_ca_file, settings.kafka_cert_file, settings.kafka_key_file
    ca_file, cert_file, key_file = files
    if key_file and not cert_file:
        raise NewsprismError("--kafka-key-file requires --kafka-cert-file")
    if not settings.kafka_tls and not any(files):
        return None
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            context.load_cert_chain(cert_file, key_file, password="")  # OpenSSL must not prompt.
    except OSError as error:
        paths = ", ".join(str(file) for file in files if file)
        raise NewsprismError(f"cannot load {paths} as unencrypted PEM: {error}") from None
    return context
