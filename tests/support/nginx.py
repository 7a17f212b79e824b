"""Debian's nginx on loopback, with the configuration that the project ships."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import trustme

from tests.support.servers import AS_ROOT, free_port, program, wait_for

SHIPPED = Path(__file__).parents[2] / "config" / "nginx" / "loadwatch.conf"


@contextmanager
def nginx(folder, port, upstream_port, users=None):
    """Only addresses and files are changed. With `users`, nginx signs people in.

    The certificate's authority is written to ca.pem.
    """
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    changes = {
        "127.0.0.1:9877": f"127.0.0.1:{upstream_port}",
        "listen 80": f"listen 127.0.0.1:{free_port()}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/certs/ops.example.com.pem": f"{folder}/server.pem",
        "/etc/ssl/private/ops.example.com.key": f"{folder}/server.pem",
    }
    if users:
        lines = (f"{name}:{{PLAIN}}{password}\n" for name, password in users.items())
        (folder / "users").write_text("".join(lines))
        changes |= {"# auth_basic": "auth_basic", "# set $": "set $"}
        changes["/etc/nginx/loadwatch.htpasswd"] = f"{folder}/users"
    text = SHIPPED.read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};\n" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"{'user root;' * AS_ROOT} daemon off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log off;\n{temporary}{text}}}\n"
    )
    command = [program("nginx"), "-c", folder / "nginx.conf", "-e", folder / "error.log"]
    with subprocess.Popen(command) as process:

        def listens():
            assert process.poll() is None, (folder / "error.log").read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_for(listens)
            yield f"https://127.0.0.1:{port}/loadwatch"
        finally:
            process.terminate()
