"""A private certificate authority."""

import ssl

import trustme


def private_tls(folder, name="127.0.0.1"):
    """Writes the authority's certificate to ca.pem, and gives a server's context."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    return context
