"""Alembic's entry point. `handcue.store.database` hands it a connection that holds the lock."""

from alembic import context

from handcue.store.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
