"""Create the sets, their examples, and the clock."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    clock = op.create_table("handcue_clock", sa.Column("revision", sa.BigInteger, nullable=False))
    op.bulk_insert(clock, [{"revision": 0}])
    op.create_table(
        "handcue_sets",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("include", sa.JSON, nullable=False),
    )
    op.create_table(
        "handcue_examples",
        sa.Column("serial", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column(
            "set_name", sa.Text, sa.ForeignKey("handcue_sets.name"), nullable=False, index=True
        ),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("source", sa.JSON, nullable=False),
        sa.Column("n_frames", sa.Integer, nullable=False),
        sa.Column("packed", sa.LargeBinary, nullable=False),
    )
