"""The journal's Alembic revisions."""
