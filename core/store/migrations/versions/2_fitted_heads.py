"""Add the heads that are fitted on the sets. An older set gets its own on first use."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "handcue_heads",
        sa.Column("set_name", sa.Text, sa.ForeignKey("handcue_sets.name"), primary_key=True),
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("examples", sa.Text, nullable=False),
        sa.Column("weights", sa.LargeBinary, nullable=False),
    )
