"""A PostgreSQL client that is paused or cut off while it holds a lock."""

from contextlib import closing, contextmanager

import psycopg


@contextmanager
def stalled_after(engine, statement):
    """It stops inside a pipeline, as `executemany` can, where no server timeout applies."""
    address = engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
    with closing(psycopg.connect(address)) as connection:
        connection.execute(statement)
        connection.execute("set idle_in_transaction_session_timeout = '1s'")
        wire = connection.pgconn
        wire.enter_pipeline_mode()
        wire.send_query_params(b"select 1", [])
        wire.send_flush_request()
        wire.flush()
        yield
