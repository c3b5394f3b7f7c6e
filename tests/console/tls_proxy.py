"""A proxy on loopback that terminates TLS, and adds no header that would reveal it."""

import asyncio
import ssl
import threading
from contextlib import contextmanager, suppress


def create_client_context(authority):
    context = ssl.create_default_context()
    authority.configure_trust(context)
    return context


@contextmanager
def run_tls_proxy(upstream_url, authority):
    """Yield the HTTPS URL of a proxy for `upstream_url`, with a certificate of `authority`."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    async def copy_stream(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)
                await writer.drain()
        writer.close()

    async def forward_connection(reader, writer):
        upstream = await asyncio.open_connection(upstream_url.host, upstream_url.port)
        await asyncio.gather(copy_stream(reader, upstream[1]), copy_stream(upstream[0], writer))

    stop = threading.Event()
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        server = runner.run(asyncio.start_server(forward_connection, "127.0.0.1", 0, ssl=context))
        thread = threading.Thread(target=runner.run, args=[asyncio.to_thread(stop.wait)])
        thread.start()
        try:
            yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            stop.set()
            thread.join()
            server.close()
